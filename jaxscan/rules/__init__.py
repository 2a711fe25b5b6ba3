"""The rules: one folder a family, one file a rule. A file placed there is found by itself."""
