from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import Acts, Device, Intents, Json, Settings, Threshold, Timeout, Trouble, policy_settings


def chat(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="A latentgen model, to answer whatever no intent does.")
    ] = None,
    intents: Intents = None,
    acts: Acts = None,
    trouble: Trouble = None,
    show: Annotated[bool, Option("--show", help="Show the act, confidence and state of each turn.")] = False,
    threshold: Threshold = None,
    timeout: Timeout = None,
    state: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save the conversation here, and resume it if it exists.")
    ] = None,
    example: Annotated[bool, Option("--example", help="Print the example's intents file, to start your own.")] = False,
    as_json: Json = False,
    device: Device = None,
    settings: Settings = None,
) -> None:
    """Hold a managed conversation in the terminal. With neither MODEL nor --intents, it is a made-up bank."""
    import sys

    from latentgen.conversation.policy.intents_file import EXAMPLE
    from latentgen.conversation.policy.loading import load_policy
    from latentgen.conversation.terminal import QUIT, Chat, LineReader, open_conversation
    from latentgen.files.text import local_path

    if example:
        print(EXAMPLE.read_text(encoding="utf-8"), end="")
        return
    state = state and local_path(state)
    conversation = open_conversation(state)
    policy = load_policy(
        model,
        intents=intents,
        acts=acts,
        trouble=trouble,
        device=device,
        settings=policy_settings(settings, threshold, timeout),
    )
    keyboard = LineReader(sys.stdin.fileno())
    if keyboard.is_terminal:
        if model is None and intents is None:
            print('This is a made-up bank. Try "what can you do?", in English, Chinese or Turkish.', file=sys.stderr)
        print(f"Type {QUIT} or press Ctrl-D to leave.", file=sys.stderr)
    Chat(policy, conversation, keyboard, state, show, as_json).run()
