"""Paying with a Claude subscription, in place of an API key."""

import os
import shutil
import subprocess

from msgspec.structs import replace

from bus.errors import InputError
from bus.usage import ModelSpec
from drivers.models.wires.base import mapping, parsed

TOKEN_ENV = "CLAUDE_CODE_OAUTH_TOKEN"
GET_TOKEN = f"Run `claude setup-token`, and put what it prints in {TOKEN_ENV}."
LOG_IN = f"Run `claude auth login`, or set {TOKEN_ENV} to what `claude setup-token` prints."

_STATUS_SECONDS = 120
# With one of these, the CLI would bill an API account, or call somebody else, and we would call it notional.
_OTHER_ACCOUNTS = ("ANTHROPIC_", "CLAUDE_CODE_USE_")
_PLAIN = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in an agent's text would send that file along
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",  # the gateway retries, and logs each time
    "DISABLE_COMPACT": "1",
}


def on_subscription(spec: ModelSpec, role: str) -> ModelSpec:
    """A system's token is held by the gateway. Every other role goes through the user's `claude`."""
    if spec.provider != "anthropic" or spec.wire != "messages":
        return spec
    is_system = role == "system"
    return replace(spec, subscription=True, key_env=TOKEN_ENV if is_system else None, key_required=is_system)


def goes_through_cli(spec: ModelSpec) -> bool:
    return spec.subscription and spec.key_env is None


def cli_environment() -> dict[str, str]:
    return {
        name: value for name, value in os.environ.items() if not name.startswith(_OTHER_ACCOUNTS)
    } | _PLAIN


def find_claude_cli() -> str:
    if not (program := shutil.which("claude")):
        raise InputError(
            "--subscription needs Claude Code, and there is no `claude` on PATH. "
            "Install it with `npm install -g @anthropic-ai/claude-code`, and log in."
        )
    return program


def require_claude_cli() -> str:
    """The user's `claude`, which is logged in to a subscription. This calls no model. It blocks."""
    program = find_claude_cli()
    try:
        answer = subprocess.run(
            [program, "--setting-sources=", "auth", "status"],
            env=cli_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_STATUS_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{program} does not run ({error}). Install Claude Code again.") from None
    status = mapping(parsed(answer.stdout))
    if "loggedIn" not in status:
        raise InputError(f"{program} does not say whether it is logged in. Update it with `claude update`.")
    if not status["loggedIn"]:
        raise InputError(f"--subscription needs `claude` to be logged in. {LOG_IN}")
    if status.get("apiKeySource") or str(status.get("authMethod")).startswith("api_key"):
        raise InputError(f"`claude` is logged in with an API key, which is no subscription. {LOG_IN}")
    return program
