"""Plots and maps, and their export as PDF, PNG and SVG."""
