"""Queries on SQLite and on a real MariaDB, in sandboxes."""
