"""How a rule is run: in which process, and what becomes of its failures."""
