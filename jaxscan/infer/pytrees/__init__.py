"""Which classes are pytrees, and which of their fields are leaves."""
