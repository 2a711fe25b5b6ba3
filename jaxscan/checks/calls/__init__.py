"""Calls of transformed functions that do not fit their transformation."""
