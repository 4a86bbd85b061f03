import json

SYMPTOMS = {
    "title": "The form's title is not the one asked for.",
    "submit": "The form's button does not read as it should.",
    "labels": "The form lacks a field, has one too many, or has one with the wrong label.",
    "order": "The fields are not in the right order.",
    "type": "A field is of the wrong kind.",
    "required": "A field is required that should be optional, or the other way round.",
    "options": "The options of a choice are not as they should be.",
    "shownIf": "A field is not shown just when it should be.",
}


def eval(env, task):
    """The saved form must be the one described. How its fields are numbered does not matter."""
    try:
        saved = json.loads(env.file_read(task["file"]) or "")
        found = as_seen(saved)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {
            "score": 0,
            "hint": f"{task['file']} is missing, or is not a form that the designer can open.",
        }
    if saved == task["form"]:
        return {"score": 0, "hint": f"On the disk, {task['file']} is as it was at the start."}
    wanted = as_seen(task["reference_solution"])
    wrong = [aspect for aspect in SYMPTOMS if found[aspect] != wanted[aspect]]
    if "labels" in wrong:  # the rest are compared by label
        wrong = wrong[: wrong.index("labels") + 1]
    return {"score": not wrong, "hint": " ".join(SYMPTOMS[aspect] for aspect in wrong)}


def as_seen(form):
    fields = form["fields"]
    labels = [field["label"].strip() for field in fields]
    label_of = {field["id"]: label for field, label in zip(fields, labels, strict=True)}
    if len(label_of) < len(fields):
        raise ValueError("two fields have one id")

    def by_label(value_of):
        return dict(zip(labels, map(value_of, fields), strict=True))

    return {
        "title": form["title"].strip(),
        "submit": form["submit"].strip(),
        "labels": sorted(labels),
        "order": labels,
        "type": by_label(lambda field: field["type"]),
        "required": by_label(lambda field: bool(field.get("required"))),
        "options": by_label(lambda field: field.get("options") if field["type"] == "choice" else None),
        "shownIf": by_label(lambda field: label_of.get(field.get("shownIf"))),
    }
