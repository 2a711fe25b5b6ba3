"""Facts about each file, the project index over them, and the models that rules ask."""
