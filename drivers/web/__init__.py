"""Web apps: served from a sandbox, driven in Chromium, judged by what is on the screen."""
