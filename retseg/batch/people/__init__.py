"""A study by person, eye and visit, which the manifest names."""
