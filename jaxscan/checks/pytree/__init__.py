"""What becomes of an instance that JAX takes apart and rebuilds."""
