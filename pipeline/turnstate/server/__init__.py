"""The HTTP server behind `turnstate serve`. Its routes are public; its Python names are not."""
