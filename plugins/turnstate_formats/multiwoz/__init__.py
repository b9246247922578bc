"""The MultiWOZ corpus, in the formats in which it is published."""
