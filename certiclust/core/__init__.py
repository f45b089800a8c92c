"""The leaf that every other part may import: validation, results, the clock and compiled helpers."""
