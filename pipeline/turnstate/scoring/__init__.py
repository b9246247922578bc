"""Comparing predicted states with labels."""
