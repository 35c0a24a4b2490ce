"""What plays next: sequence and theme models."""
