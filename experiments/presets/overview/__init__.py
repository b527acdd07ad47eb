"""How the finder of lettering and the `overview` preset were made and scored."""
