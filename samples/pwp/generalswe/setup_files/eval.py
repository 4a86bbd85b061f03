import posixpath
import re
from pathlib import Path

TOKEN = re.compile(r"""//.*|/\*[\s\S]*?\*/|"[^"\n]*"|'[^'\n]*'|`[^`]*`|[\w$]+|\S""")


def eval(env, task):
    """Every source file must be as the refactoring leaves it, but for layout, comments and quotes."""
    project = Path(task["project"])
    before = {path.relative_to(project).as_posix(): path.read_text() for path in project.rglob("*.js")}
    symptoms = []
    for name, wanted in (before | task["reference_solution"]).items():
        found = env.file_read(name)
        if wanted is None or found is None:
            if found != wanted:
                symptoms.append(f"{name} is {'missing' if found is None else 'still there'}.")
        elif tokens(name, found) != tokens(name, wanted):
            unchanged = found == before.get(name)
            symptoms.append(f"On the disk, {name} is {'unchanged' if unchanged else 'not as it should be'}.")
    if symptoms and all(env.file_read(name) == text for name, text in before.items()):
        symptoms = ["On the disk, the project's files are as they were at the start."]
    return {"score": not symptoms, "hint": " ".join(symptoms)}


def eval_answer(env, source, answer):
    if env.file_read(source) != Path("ledger", source).read_text():
        return {"score": 0, "hint": f"{source} has been changed."}
    if (given := env.file_read("sol.txt")) is None:
        return {"score": 0, "hint": "There is no sol.txt."}
    return {"score": given.strip() == answer, "hint": "sol.txt does not hold the value asked for."}


def tokens(name, source):
    found = []
    for token in TOKEN.findall(source):
        if token[0] in "\"'" and token[1:].startswith("."):  # an import, by the file that it leads to
            found.append('"' + posixpath.normpath(posixpath.join(posixpath.dirname(name), token[1:-1])))
        elif token[0] in "\"'":
            found.append('"' + token[1:-1])
        elif not token.startswith(("//", "/*")):
            found.append(token)
    return found
