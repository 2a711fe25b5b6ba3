"""Updates that never take effect, and values that are used after they have been replaced."""
