"""Small Vision2Web tasks, and a script that stands in for both judging models. It is not a model."""

import io
import json
import re
import textwrap
from dataclasses import dataclass, field

from PIL import Image

from drivers.models.scripted import Say

STATIC = "cd /workspace && exec python3 -m http.server 3000 --bind 127.0.0.1 2>/dev/null\n"
COUNTER = """<!doctype html><title>Counter</title><h1>Counter</h1>
<p id=said>Count 0</p><button onclick="said.textContent = 'Count ' + ++window.n">Add one</button>
<script>window.n = 0</script>"""


def jpeg(width=320, height=240, colour="teal"):
    saved = io.BytesIO()
    Image.new("RGB", (width, height), colour).save(saved, "JPEG")
    return saved.getvalue()


def case(actions=(), shows=(), objective="The app answers"):
    """Each of `shows` is text that must be on the page, or with a leading ! must not."""
    validations = [
        f'The finished page does not say "{text[1:]}"'
        if text[0] == "!"
        else f'The finished page says "{text}"'
        for text in shows
    ]
    return {"objective": objective, "actions": list(actions), "validations": validations}


def group(*cases, **fields):
    return {"resolution": {"width": 480, "height": 360}, "content": list(cases), "prototype": {}, **fields}


def write_app(folder, html=COUNTER, start=STATIC, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {"index.html": html, "start.sh": start, **files}.items():
        if text is not None:
            (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
    return folder


def write_task(folder, groups=None, brief="prompt.txt", golden=True):
    """By default a counter, with one case and one prototype."""
    home = {"Home Page": {"fullpage": True, "idx": 0}}
    groups = groups or [group(case(['Click "Add one"'], ["Count 1"]), prototype=home)]
    (folder / "prototypes").mkdir(parents=True)
    (folder / "workflow.json").write_text(json.dumps([{"index": n, **g} for n, g in enumerate(groups)]))
    for name in (name for each in groups for name in each["prototype"]):
        (folder / "prototypes" / f"{name}.jpg").write_bytes(jpeg())
    if brief:
        (folder / brief).write_text("Build a counter.")
    if golden:
        write_app(folder / "golden_output")
    return folder


def kind_of(request):
    first = next(iter((request.schema or {}).get("properties", {"other": 0})))
    return {"thought": "move", "validation_1": "verdict", "components": "split", "component_1": "grade"}.get(
        first, "other"
    )


def section(text, title):
    body = text.partition(f"{title}:\n")[2].partition("\n\n")[0]
    return [re.sub(r"^\d+\. ", "", line) for line in body.splitlines() if line != "none"]


@dataclass
class ScriptedJudges:
    """It follows actions such as `Click "Name"` on the listed controls, and reads the page's text."""

    scores: tuple = ("1", "0.75")
    instead: dict = field(default_factory=dict)  # a kind of question → a function that answers it
    asked: list = field(default_factory=list)

    def count(self, kind):
        return sum(each == kind for each, _ in self.asked)

    def __call__(self, request):
        kind = kind_of(request)
        text = next(message.text for message in request.messages if message.role == "user")
        self.asked.append((kind, text))
        if kind in self.instead:
            return self.instead[kind](request)
        return Say(json.dumps(getattr(self, kind)(text)))

    def move(self, text):
        actions, made = section(text, "Actions"), section(text, "Steps made so far")
        if len(made) >= len(actions):
            return {"thought": "All is done.", "action": "done"}
        action = actions[len(made)]
        verb, quoted = action.split()[0].lower(), re.findall(r'"([^"]*)"', action)
        move = {"thought": "PRIVATE THOUGHT", "action": verb}
        if verb in ("type", "select", "press", "scroll", "wait"):
            move["text"] = quoted.pop(0)
        if point := re.search(r"(\d+),(\d+)$", action):
            move |= {"x": int(point[1]), "y": int(point[2])}
        if quoted:
            found = (line for line in section(text, "Controls") if all(f'"{name}' in line for name in quoted))
            if not (line := next(found, None)):
                return {"thought": f"PRIVATE: there is no {quoted[0]}", "action": "stuck"}
            move["control"] = int(line[1 : line.index("]")])
        return move

    def verdict(self, text):
        page = text.partition("<page_text>")[2]
        return {
            f"validation_{n}": {
                "evidence": "PRIVATE REASONING",
                "verdict": "holds"
                if all(words in page for words in re.findall(r'"([^"]*)"', line)) != ("does not" in line)
                else "fails",
            }
            for n, line in enumerate(section(text, "Validations"), 1)
        }

    def split(self, text):
        return {"components": [{"name": f"Secret part {n}", "description": "A part."} for n in (1, 2)]}

    def grade(self, text):
        return {
            f"component_{n}": {"reason": "PRIVATE REASONING", "score": score}
            for n, score in enumerate(self.scores, 1)
        }
