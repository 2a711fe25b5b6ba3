"""Rules about the suppression comments themselves."""
