"""What names mean: scopes, imports, classes, arguments and annotations, across a project."""
