"""Programs that run in an app's sandbox. They use only the standard library of whatever Python is there."""
