"""What stations play, what they would play next, and mixes."""
