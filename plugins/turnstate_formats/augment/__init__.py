"""Augmenters, which vary the training dialogues."""
