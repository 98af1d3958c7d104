"""One module per output format. Each has `render_files(document, figures)` and is listed in `render.WRITERS`."""
