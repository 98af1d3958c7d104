"""Model specifications, encodings and design matrices."""
