"""Which JAX release has which name, what replaces a lost one, and where a project uses them."""
