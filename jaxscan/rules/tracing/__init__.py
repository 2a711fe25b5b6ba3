"""Mistakes in code that JAX traces, and in the use of random keys."""
