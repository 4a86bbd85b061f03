"""The author turns a working app into a dataset. It is a plain step, and talks to no other role."""
