"""InterCode's public home, at the commit that PwP uses."""

HOME = "https://github.com/princeton-nlp/intercode"
COMMIT = "c3e46d827cfc9d4c704ec078f7abf9f41e3191d8"
FILES = f"https://raw.githubusercontent.com/princeton-nlp/intercode/{COMMIT}"
ARCHIVE = f"{HOME}/archive/{COMMIT}.tar.gz"
