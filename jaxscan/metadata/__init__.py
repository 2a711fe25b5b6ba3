"""What a project declares about itself. Its packaging files are read as data, never run."""
