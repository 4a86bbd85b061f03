"""Faults in Python."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from drivers.mutants.mutant import Edit, Fault, Kind
from drivers.mutants.sources import ancestors, excerpt, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_PAIRS = {"==": "!=", "<": ">=", ">": "<=", "in": "not in", "is": "is not", "and": "or", "+": "-", "+=": "-="}
_OPERATORS = _PAIRS | {new: old for old, new in _PAIRS.items()} | {"*": "//", "//": "*", "/": "*"}
_STORES = re.compile(r"\.(commit|dump|write_text|write_bytes)$")
_KEPT = re.compile(r"super\(|log(ging|ger)?\.")


def faults(root: "Node") -> Iterator[Fault]:
    for node in walk(root):
        if node.is_named and not _is_left_alone(node):
            yield from _faults_at(node)


def _faults_at(node: "Node") -> Iterator[Fault]:
    match node.type:
        case "comparison_operator" | "boolean_operator" | "binary_operator" | "augmented_assignment":
            operator = next(child for child in node.children if not child.is_named)
            joins_text = node.type == "binary_operator" and any(c.type == "string" for c in node.children)
            if (new := _OPERATORS.get(operator.type)) and not joins_text:
                words = f"{operator.type} becomes {new} in {excerpt(node)}"
                yield _fault("changed-operator", words, operator, f" {new} ")
        case "if_statement" | "elif_clause" | "if_clause" | "conditional_expression":
            condition = node.named_children[1 if node.type == "conditional_expression" else 0]
            if "__name__" not in (text := text_of(condition)) and condition.type != "comment":
                words = f"the condition {excerpt(condition)} is negated"
                yield _fault("negated-condition", words, condition, f"(not ({text}))")
        case "true" | "false" | "integer" if node.parent:
            old = text_of(node)
            if new := str(int(old) + 1) if old.isdigit() else {"True": "False", "False": "True"}.get(old):
                yield _fault("changed-constant", f"{old} becomes {new} in {excerpt(node.parent)}", node, new)
        case "expression_statement" if (done := node.children[0]).type in ("call", "augmented_assignment"):
            if _STORES.search(text_of(done.child_by_field_name("function"))):
                yield _fault("forgetful-storage", f"{excerpt(node)} stores nothing", node, "pass")
            elif not _KEPT.match(text_of(node)):
                yield _fault("dropped-statement", f"{excerpt(node)} is left out", node, "pass")


def _fault(kind: Kind, words: str, node: "Node", text: str) -> Fault:
    return Fault(kind, words, Edit(node.start_byte, node.end_byte, text))


def _is_left_alone(node: "Node") -> bool:
    """Strings, types, the guard of a script, and what steers a while loop."""
    for child, parent in ancestors(node):
        if parent.type in ("string", "type"):
            return True
        is_condition = child == parent.child_by_field_name("condition")
        if parent.type == "if_statement" and is_condition and "__name__" in text_of(child):
            return True
        if parent.type == "while_statement" and (is_condition or node.parent == child):
            return True
    return False
