"""Following conversations with a model."""
