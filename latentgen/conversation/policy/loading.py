"""A policy from folders and files. The classifiers that it lacks are trained at first use, and cached."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from latentgen.config import configure
from latentgen.conversation.policy.answers import Answers
from latentgen.conversation.policy.intent_rows import intent_rows
from latentgen.conversation.policy.intents import Intents
from latentgen.conversation.policy.intents_file import EXAMPLE, read_intents
from latentgen.conversation.policy.languages import LANGUAGES, Rows, starter_rows
from latentgen.conversation.policy.manager import Policy
from latentgen.conversation.policy.settings import PolicySettings
from latentgen.errors import UserError
from latentgen.files.cache import cache_path
from latentgen.files.text import StrPath, local_path

if TYPE_CHECKING:
    from latentgen.conversation.acts.tagger import ActTagger

logger = logging.getLogger(__name__)

_SETTINGS: dict[str, Any] = {"subwords": False}  # on so few examples, n-grams alone do as well and are far quicker


def load_policy(
    model: StrPath | None = None,
    *,
    intents: StrPath | None = None,
    acts: StrPath | None = None,
    trouble: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    clock: Callable[[], float] = time.time,
) -> Policy:
    """Build a policy that answers from `intents`, and otherwise from `model`; given neither, the banking example."""
    config = configure(PolicySettings(), settings or {})
    file = Intents() if intents is None and model is not None else read_intents(EXAMPLE if intents is None else intents)

    # Imported only now, so that a mistake above is reported without waiting for torch.
    from latentgen.conversation.acts.tagger import ActTagger
    from latentgen.conversation.trouble.detector import TroubleDetector
    from latentgen.responder import Responder

    detector = None if trouble is None else TroubleDetector.from_pretrained(local_path(trouble))
    responder = None if model is None else Responder.from_pretrained(_name(model), device)
    if acts is None:
        starter = [row for language in LANGUAGES for row in starter_rows(language)]
        tagger = cached_tagger("dialogue acts", starter, device)
    else:
        tagger = ActTagger.from_pretrained(_name(acts), device)
    intent_tagger = cached_tagger("intents", intent_rows(file), device) if file.intents else None
    return Policy(tagger, Answers(file, intent_tagger, responder), detector, config, clock)


def cached_tagger(subject: str, rows: Rows, device: str | None = None) -> "ActTagger":
    """Load a cached classifier for the rows, or train one under a lock and move it into place once complete."""
    from latentgen.conversation.acts.tagger import ActTagger
    from latentgen.conversation.acts.training import train_acts

    folder = cache_path("tagger", [version("latentgen"), _SETTINGS, rows], "")
    with suppress(UserError):  # absent or damaged: either way it can be made again
        return ActTagger.from_pretrained(folder, device)
    with ExitStack() as stack:
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(_lock(folder.with_suffix(".lock"), subject))
        except OSError as error:
            logger.warning("The model cannot be cached (%s). Set LATENTGEN_CACHE to a folder with room.", error)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / folder.name
        with suppress(UserError):  # whoever held the lock may have made it
            return ActTagger.from_pretrained(folder, device)
        logger.warning("Learning %s from %s examples. This is done once.", subject, f"{len(rows):,}")
        partial = folder.with_suffix(".partial")
        for stale in (partial, folder):
            shutil.rmtree(stale, ignore_errors=True)
        tagger = train_acts(rows, out=partial, quiet=True, device=device, **_SETTINGS)
        partial.rename(folder)
        return tagger


def _lock(path: Path, subject: str) -> FileLock:
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
        lock.release()
    except Timeout:
        logger.warning("Waiting for another process, which is learning the same %s.", subject)
    return lock


def _name(model: StrPath) -> str | Path:
    return model if isinstance(model, str) else Path(model)
