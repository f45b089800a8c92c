"""The builders of Pyomo models."""
