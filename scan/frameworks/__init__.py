"""What frameworks add to Python: names that only a string or a template spells."""
