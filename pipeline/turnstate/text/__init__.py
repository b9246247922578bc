"""How values are compared, found in text and written out."""
