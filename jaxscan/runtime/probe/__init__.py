"""Builds instances of pytree classes and puts them through real JAX.

This package runs in the user's interpreter, from Python 3.10, where jaxscan may not be installed.
It imports only the standard library, JAX with its NumPy, and itself by relative name.
"""
