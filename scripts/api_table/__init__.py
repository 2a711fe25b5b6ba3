"""Read the names in every JAX release from its archive, as text."""
