"""A listener's radio: their lists, their player, what they say and what is kept about them."""
