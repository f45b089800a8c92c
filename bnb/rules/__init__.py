"""k-means under rules. docs/algorithm-rules.md derives the methods."""
