"""The folders that an agent works in, and the snapshots and checkpoints taken of them."""
