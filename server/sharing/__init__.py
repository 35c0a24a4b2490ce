"""What several servers on one PostgreSQL database pass to each other through it."""
