"""The search under any linear rows on the assignment and the centres, which `models.solve_bnb` runs."""
