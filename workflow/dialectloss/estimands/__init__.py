"""Quantities of interest derived from a posterior."""
