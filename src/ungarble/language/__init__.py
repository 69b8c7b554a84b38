"""How likely a string is as text, and in which language."""
