"""Lower bounds. Each says in its docstring why it is valid."""
