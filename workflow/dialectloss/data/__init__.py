"""The prepared study, its derived measures and its transforms."""
