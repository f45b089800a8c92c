"""Users' files, from bytes to features and back.

Each level builds on the one before: `text` decodes, `cells` splits into rows, `table` finds the header and the
numbers, and `dataset` chooses the features. `labelled` writes the rows out again.
"""
