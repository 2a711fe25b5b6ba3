"""Static analysis for JAX codebases."""

__version__ = "0.1.0"
