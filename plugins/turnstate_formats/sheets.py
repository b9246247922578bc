"""CSV, TSV and xlsx tables."""

from turnstate.kit import SHEET_SUFFIXES, Sheet, read_sheets

__all__ = ["SHEET_SUFFIXES", "Sheet", "read_sheets"]
