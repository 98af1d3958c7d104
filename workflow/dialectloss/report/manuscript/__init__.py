"""The text and macros of a paper, for a wave and for the comparison of waves. The writers give them their formats."""
