"""Station lists, and search by keywords and by meaning."""
