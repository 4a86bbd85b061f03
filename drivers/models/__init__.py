"""How our own roles talk to models, and which models there are."""
