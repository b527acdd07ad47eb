"""The derived training sets of the mask presets, and their scores on other cameras."""
