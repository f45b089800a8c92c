"""The branch and bound itself, whatever the bound."""
