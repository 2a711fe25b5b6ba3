"""Which classes are pytrees, and what becomes of an instance that JAX takes apart and rebuilds."""
