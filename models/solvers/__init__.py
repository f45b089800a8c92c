"""From a Pyomo model to a sparse program, and one adapter for each solver."""
