"""Objects to model values, one kind or family a file."""
