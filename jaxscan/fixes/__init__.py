"""Edits as data: the one importer, and choosing and verifying the fixes of one pass."""
