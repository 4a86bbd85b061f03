"""What runs inside a sandbox, with its Python and its matplotlib."""
