"""Drives the probe, which checks pytree classes in real JAX."""
