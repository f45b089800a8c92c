"""Searches for good clusterings. Nothing here can affect the validity of a bound."""
