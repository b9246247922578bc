"""The measurements of `speed.py`. Each sets two things side by side, so that the machine's speed touches both."""
