"""The loop that every run goes through, whatever it searches for and wherever it runs."""
