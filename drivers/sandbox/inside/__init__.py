"""What runs inside a sandbox, on whatever Python 3.6 or later is there."""
