import json
from pathlib import Path

EXTENSIONS = "/home/devuser/.vscode/extensions"
DESIGNER = "fixloop.form-designer-1.0.0"


def setup(env, task):
    """Install the form designer, as VS Code itself would, and lay out the form."""
    env.copy_to_container("designer", f"{EXTENSIONS}/{DESIGNER}")
    entry = {
        "identifier": {"id": "fixloop.form-designer"},
        "version": "1.0.0",
        "location": {"$mid": 1, "scheme": "file", "path": f"{EXTENSIONS}/{DESIGNER}"},
        "relativeLocation": DESIGNER,
    }
    env.file_write(f"{EXTENSIONS}/extensions.json", json.dumps([entry]))
    env.file_write("DESIGNER.md", Path("designer/README.md").read_text())
    env.file_write(task["file"], json.dumps(task["form"], indent=2) + "\n")


def solve(env, task):
    env.file_write(task["file"], json.dumps(task["reference_solution"], indent=2) + "\n")
