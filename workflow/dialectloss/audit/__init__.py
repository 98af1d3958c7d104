"""Bundling of an analysis for a reviewer, and verification of a bundle or an analysis directory."""
