"""Keeps instances as a test suite makes them, and judges them once it has ended."""
