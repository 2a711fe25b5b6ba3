"""The plain syntax tree that analyses read, and the libcst visitor that builds it."""
