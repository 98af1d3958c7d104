"""One migration for each step of the stored format."""
