"""Drafting labels for logs, and checking labels before training."""
