"""Delimited text, workbooks and data frames as tables of text."""
