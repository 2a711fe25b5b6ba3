"""Finding, reading and writing files, and choosing the code that libcst sees."""
