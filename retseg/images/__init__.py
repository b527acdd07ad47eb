"""Read and write photos and labels, and find the field of view."""
