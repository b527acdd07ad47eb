"""How each preset was trained, shipped and scored."""
