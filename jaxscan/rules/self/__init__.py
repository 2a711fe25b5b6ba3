"""Rules about `Self`: where it is missing, misspelled or wrong."""
