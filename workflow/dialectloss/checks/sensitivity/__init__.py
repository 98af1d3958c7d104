"""Checks that refit a model to changed data or assumptions."""
