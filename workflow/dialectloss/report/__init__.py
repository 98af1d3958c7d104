"""The report, its figures and the files for a paper, all generated from the result tables."""
