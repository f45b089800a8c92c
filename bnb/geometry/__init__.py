"""How points are stored and searched in space."""
