"""Errors, paths, atomic writes, hashing and seeds."""
