"""Populations from census tables."""
