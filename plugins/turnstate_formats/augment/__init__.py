"""Augmenters: training text as people type it, unseen values, and talk that corpora lack."""
