"""How far the measures can be trusted."""
