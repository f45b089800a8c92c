"""Ways to give each unit of a median map a prototype of its own."""
