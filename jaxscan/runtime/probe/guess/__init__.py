"""Guesses calls that make an instance of a class, as source text that a reproducer can show."""
