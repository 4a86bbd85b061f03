"""The roles of the loop. They talk only through the bus, and none imports another."""
