"""The rules that make the graph, and the structure within a factor, as a record of numbers."""
