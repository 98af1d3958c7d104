"""Readers that turn input files or data frames into validated tables."""
