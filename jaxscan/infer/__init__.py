"""What JAX traces and which values are tracers, found by running code on abstract values."""
