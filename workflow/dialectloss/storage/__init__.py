"""File formats, the artifact store and the history of analyses."""
