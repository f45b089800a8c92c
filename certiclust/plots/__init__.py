"""Pictures of results. Each function draws on `ax`, or on a new figure, and returns the axes.

They need matplotlib, which the extra `plot` installs.
"""
