"""Read what earlier versions stored, and what is left of a damaged index."""
