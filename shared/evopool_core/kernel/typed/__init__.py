"""What a user typed, as data that the compiled search interprets."""
