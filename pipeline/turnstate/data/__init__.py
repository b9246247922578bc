"""Dialogues, states, schemas and databases as plain typed data."""
