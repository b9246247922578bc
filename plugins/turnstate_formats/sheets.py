"""CSV, TSV and xlsx tables."""

from turnstate.data.sheets import SHEET_SUFFIXES, Sheet, read_sheets
from turnstate.data.transcripts import holds_messages, parse_dialogue_sheet

__all__ = ["SHEET_SUFFIXES", "Sheet", "holds_messages", "parse_dialogue_sheet", "read_sheets"]
