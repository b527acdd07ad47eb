"""The recipe of each reported result, its scores, and the scripts that ship and time the presets."""
