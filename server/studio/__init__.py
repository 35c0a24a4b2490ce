"""What a station's staff see and keep: its audience, its outlook and its details."""
