"""Users' files, from bytes to features and back.

Each level builds on the one before: `text` decodes, `cells` splits into rows, `parsing` finds the header and the
numbers, and `dataset` chooses the features. `reader` is the way in for any format, and `labelled` writes the rows
out again.
"""
