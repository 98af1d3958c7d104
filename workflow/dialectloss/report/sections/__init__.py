"""One module per report section. Its `build_section(context)` turns result tables into blocks.

Its messages are in `locales/<language>/<module>.toml`. `wave_report` lists the sections in order.
"""
