"""Rules about names that the target JAX has removed or deprecated."""
