"""Tables as analysts have them: with categories, gaps, skewed amounts and places.

`columns` holds such a table, `preparation` turns it into points and back, `features` takes it from a file, `places`
knows the sphere, `profiles` describes clusters in its units, and `drift` compares new rows with old ones.
"""
