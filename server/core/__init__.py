"""What every feature stands on: the home, its cache and models, the clock and the log."""
