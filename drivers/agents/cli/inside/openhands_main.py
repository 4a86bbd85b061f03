"""Starts the OpenHands CLI on an instruction from stdin, and prints the state that its conversation ends in.

On a command line, the instruction would be matched by the agent's own `pkill -f`, and could hold no picture.
"""

import importlib
import json
import sys
from typing import Any


def main() -> None:
    given = json.load(sys.stdin)
    entrypoint, stores, utils, sdk, litellm = map(
        importlib.import_module,
        (
            "openhands_cli.entrypoint",
            "openhands_cli.stores",
            "openhands_cli.utils",
            "openhands.sdk",
            "litellm",
        ),
    )
    if given["vision"] and not litellm.supports_vision(given["llm"]["model"]):
        # It drops the pictures, without a word, for a model that its list does not know.
        provider = given["llm"]["model"].partition("/")[0]
        litellm.register_model(
            {given["llm"]["model"]: {"supports_vision": True, "litellm_provider": provider}}
        )
    # It knows models by name. A newer Claude would go uncached, and a newer GPT would refuse its tools.
    features = importlib.import_module("openhands.sdk.llm.utils.model_features")
    name = given["llm"]["model"].partition("/")[2]
    if given["wire"] == "messages" and name.startswith("claude-"):
        getattr(features, "PROMPT_CACHE_MODELS", []).append(name)
    if given["wire"] == "responses" and not name.startswith("gpt-4"):  # it would ask those to reason
        getattr(features, "RESPONSES_API_MODELS", []).append(name)
    stores.AgentStore().save(utils.get_default_cli_agent(sdk.LLM(usage_id="agent", **given["llm"])))
    send, run = sdk.LocalConversation.send_message, sdk.LocalConversation.run
    main_conversation: list[Any] = []

    def send_with_pictures(conversation: Any, message: Any, *rest: Any, **more: Any) -> Any:
        if not main_conversation:
            main_conversation.append(conversation)
            # Or it would run a command that was cut off again, and put its result after our message.
            conversation.reject_pending_actions("This was interrupted, and may or may not have taken effect.")
            if given["pictures"]:
                message.content = [*message.content, sdk.ImageContent(image_urls=given["pictures"])]
        return send(conversation, message, *rest, **more)

    def run_and_tell(conversation: Any) -> None:
        try:
            run(conversation)
        finally:
            if conversation is main_conversation[0]:
                status = conversation.state.execution_status.value
                print(
                    "\n" + json.dumps({"kind": "RunEnded", "status": status}), file=sys.__stdout__, flush=True
                )

    sdk.LocalConversation.send_message, sdk.LocalConversation.run = send_with_pictures, run_and_tell
    sys.argv = [
        "openhands",
        "--headless",
        "--json",
        f"--resume={given['session']}",
        f"--task={given['text']}",
    ]
    entrypoint.main()


if __name__ == "__main__":
    main()
