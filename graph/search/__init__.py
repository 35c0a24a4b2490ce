"""What tags and station descriptions mean: their vectors, and what is found by them."""
