"""Station lists, search, and the station model in memory."""
