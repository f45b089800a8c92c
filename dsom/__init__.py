"""Dissimilarity self-organising maps."""
