"""The reasoning that is particular to one family of rules."""
