"""Result tables, the verdict and disclosure control."""
