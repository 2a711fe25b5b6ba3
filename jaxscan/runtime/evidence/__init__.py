"""Reads from the project's source how its classes are made, for those that no guess builds."""
