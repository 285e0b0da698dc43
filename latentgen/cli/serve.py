from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentgen.cli.options import (
    Acts,
    BanFile,
    Device,
    Encoding,
    Intents,
    Settings,
    Threshold,
    Timeout,
    Trouble,
    policy_settings,
)

_DATABASE = Path("conversations.db")


def serve(
    model: Annotated[str, Argument(help="A model folder, or a Hugging Face Hub id.")],
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="LATENTGEN_API_KEY", help="What clients must send as a bearer token.")
    ] = None,
    ban_file: BanFile = None,
    encoding: Encoding = None,
    conversations: Annotated[
        bool, Option("--conversations", help="Also manage conversations. Each of the next six options implies it.")
    ] = False,
    intents: Intents = None,
    acts: Acts = None,
    trouble: Trouble = None,
    threshold: Threshold = None,
    timeout: Timeout = None,
    database: Annotated[
        Path | None, Option(metavar="FILE", help=f"Where conversations are kept; {_DATABASE} by default.")
    ] = None,
    device: Device = None,
    settings: Settings = None,
) -> None:
    """Serve a model over HTTP, with a page to try it on."""
    import logging
    import signal
    import sys
    from contextlib import ExitStack, closing, suppress
    from importlib.util import find_spec

    from latentgen.conversation.policy.loading import load_policy
    from latentgen.conversation.policy.settings import PolicySettings
    from latentgen.errors import UserError
    from latentgen.files.text import local_path, read_text

    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise UserError("Serving needs the `serve` extra. In the clone, run: pip install '.[serve]'")

    from latentgen.server.http_server import Server, listen, url_of
    from latentgen.server.store import Store

    decoding = policy_settings(settings, threshold, timeout)
    of_policy = {name: decoding.pop(name) for name in PolicySettings.model_fields if name in decoding}
    banned = read_text(ban_file, encoding).splitlines() if ban_file else []
    with ExitStack() as stack:
        # The port and the database come first, so that a clash is reported without waiting for the model.
        listener = stack.enter_context(listen(host, port, api_key))
        store = policy = None
        if conversations or intents or acts or trouble or database or of_policy:
            store = stack.enter_context(closing(Store(local_path(database or _DATABASE))))
            policy = load_policy(model, intents=intents, acts=acts, trouble=trouble, settings=of_policy, device=device)

        from latentgen.responder import Responder
        from latentgen.server.app import create_app
        from latentgen.server.conversation_service import ConversationService
        from latentgen.server.generation import Generation

        loaded = policy.answers.responder if policy else None
        responder = loaded if isinstance(loaded, Responder) else Responder.from_pretrained(model, device)
        generation = Generation(responder, decoding, banned)
        generation.warm_up()
        advice = logging.getLogger(Responder.__module__)  # from here on about clients' requests, and would fill the log
        stack.callback(advice.setLevel, advice.level)
        advice.setLevel(logging.ERROR)
        service = ConversationService(policy, store, generation) if policy and store else None
        app = create_app(generation, local_path(model).resolve().name, service, api_key)
        if service:
            print(f"Conversations are kept in {database or _DATABASE}.", file=sys.stderr)
        # uvicorn raises the signal again once it has stopped, and the database is still to be closed.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        with suppress(KeyboardInterrupt):
            print(f"Serving {model} at {url_of(listener)} (Ctrl-C stops it)", file=sys.stderr, flush=True)
            Server(app, service.begin_shutdown if service else None).run([listener])
