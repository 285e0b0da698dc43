from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import Device, Json, Settings


def chat(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="A latentgen model, to answer whatever no intent does.")
    ] = None,
    intents: Annotated[
        str | None, Option(metavar="FILE", help="Intents in YAML or JSON. With no MODEL either, a banking example.")
    ] = None,
    acts: Annotated[
        str | None, Option(metavar="DIR", help="From `acts train`; by default, one trained on the starter set.")
    ] = None,
    trouble: Annotated[
        str | None, Option(metavar="DIR", help="From `trouble train`, to notice misunderstandings.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Show the act, confidence and state of each turn.")] = False,
    threshold: Annotated[float | None, Option(help="The confidence below which an act is ignored.")] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The silence after which statements are acted on.")
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save the conversation here, and resume it if it exists.")
    ] = None,
    example: Annotated[bool, Option("--example", help="Print the example's intents file, to start your own.")] = False,
    as_json: Json = False,
    device: Device = None,
    settings: Settings = None,
) -> None:
    """Hold a managed conversation in the terminal."""
    import sys

    from latentgen.config import parse_assignments
    from latentgen.conversation.policy.intents_file import EXAMPLE
    from latentgen.conversation.policy.loading import load_policy
    from latentgen.conversation.terminal import QUIT, Chat, Keyboard, open_conversation
    from latentgen.files.text import local_path

    if example:
        print(EXAMPLE.read_text(encoding="utf-8"), end="")
        return
    state = state and local_path(state)
    conversation = open_conversation(state)
    options = {name: value for name, value in [("threshold", threshold), ("timeout", timeout)] if value is not None}
    policy = load_policy(
        model,
        intents=intents,
        acts=acts,
        trouble=trouble,
        device=device,
        settings=parse_assignments(settings or []) | options,
    )
    keyboard = Keyboard(sys.stdin.fileno())
    if keyboard.is_terminal:
        if model is None and intents is None:
            print('This is a made-up bank. Try "what can you do?", in English, Chinese or Turkish.', file=sys.stderr)
        print(f"Type {QUIT} or press Ctrl-D to leave.", file=sys.stderr)
    Chat(policy, conversation, keyboard, state, show, as_json).run()
