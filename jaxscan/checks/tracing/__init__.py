"""What follows from compiling a function: stale attributes, and needless recompilation."""
