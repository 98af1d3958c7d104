"""Boundaries, coordinates and neighbour lists."""
