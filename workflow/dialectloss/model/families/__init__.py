"""Likelihood families."""
