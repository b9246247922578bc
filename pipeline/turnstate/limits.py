"""Sizes past which input is refused before any model reads it."""

MESSAGE_CHARACTERS = 10_000
"""Text of one user or assistant message."""

TURN_CHARACTERS = 30_000
"""Text of one user message together with the assistant messages that lead up to it."""

DIALOGUE_MESSAGES = 2_000
"""Messages of any role in one dialogue or session."""

LINE_CHARACTERS = 5_000_000
"""One line of a JSON Lines file."""

TABLE_ROWS = 1_000_000
"""Rows of one table of a database."""

TABLE_FILE_BYTES = 200_000_000
"""A database file that is read whole, as all but SQLite's are."""
