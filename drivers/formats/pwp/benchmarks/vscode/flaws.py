"""Public rows whose eval function is not satisfied by doing what their text asks."""

from collections.abc import Sequence
from typing import Any

NOT_SETTINGS = ("afterDelay", "debug.console.focusOnStart")


def flaw_of(text: str, function: str, arguments: Sequence[Any]) -> str | None:
    match function, list(arguments):
        case "eval_setting_value", [key, _] if key in NOT_SETTINGS:
            return f"it is scored on a setting {key}, which VS Code does not have"
        case "eval_setting_value", ["editor.tabSize", _] if "increase the indent of line" in text:
            return "it asks for lines to be indented, and is scored on the setting editor.tabSize"
        case "eval_custom_background_set", _:
            return (
                "it is scored on a picture as the colour editor.background, where VS Code takes only colours"
            )
    return None
