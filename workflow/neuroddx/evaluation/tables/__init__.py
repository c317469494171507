"""The tables of results, most of them made by a function of the table's name."""
