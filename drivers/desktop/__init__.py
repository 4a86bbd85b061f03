"""A desktop with an IDE, inside any sandbox."""
