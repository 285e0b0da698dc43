"""The end of a run: sample replies, the scorecard, the report and what to try next."""

import logging
import shlex
from pathlib import Path

from latentgen.corpus.stored import evenly_sampled
from latentgen.reports.listing import listing
from latentgen.reports.page import DEV_CAVEAT, write_report
from latentgen.reports.scorecard import build_scorecard
from latentgen.reports.terminal import print_scorecard
from latentgen.responder import Responder
from latentgen.training.engine.folder import TWO_STAGE
from latentgen.training.engine.log import read_log
from latentgen.training.setup.data import Split, masked, unseen_dev
from latentgen.training.validation import samples_to_show

logger = logging.getLogger(__name__)

REPORT = "report.html"
_POSTS_SCORED, _POSTS_SHOWN, _CANDIDATES = 500, 4, 5
_FEW_POSTS = 30
_POSTS_RETRIEVED_FROM = 100_000


def final_evaluation(folder: Path, responder: Responder, split: Split, quiet: bool) -> None:
    dev = unseen_dev(split, responder.blueprint)
    bags = evenly_sampled(dev, round(_POSTS_SCORED * responder.model.workload_scale))
    if notice := responder.model.generator.notice:
        logger.warning("%s", notice)
    logger.info("Scoring %d held-out posts", len(bags))
    models = {str(folder): responder}
    may_load_twice = not responder.model.generator.is_language_model  # whose base may fill the memory
    if may_load_twice and responder.model.stage == "joint" and (folder / TWO_STAGE).exists():
        device = str(responder.model.device)
        models[str(folder / TWO_STAGE)] = Responder.from_pretrained(folder / TWO_STAGE, device, "eager")
    systems = {name: list(model.generate_many(bags, _CANDIDATES)) for name, model in models.items()}
    training = evenly_sampled(masked(split.train, split.masker(responder.blueprint)).bags, _POSTS_RETRIEVED_FROM)
    scorecard = build_scorecard(systems, bags, responder.language, training=training)
    write_report(folder / REPORT, scorecard, {str(folder): read_log(folder)}, on_dev=True)
    if quiet:
        return

    print(f"{DEV_CAVEAT}\n")
    if len(bags) < min(_FEW_POSTS, len(dev)):
        print(f"So large a model is scored on only {len(bags)} posts here. `latentgen evaluate` scores them all.\n")
    print_scorecard(scorecard)
    print("\nReplies to posts that the model did not train on:\n")
    shown = samples_to_show(bags, systems[str(folder)], _POSTS_SHOWN)
    for i in shown:
        print(listing(bags[i].post, systems[str(folder)][i], language=responder.language))
    next_command = shlex.join(["latentgen", "generate", str(folder), bags[shown[0]].post[:60].lstrip("-"), "-n", "5"])
    print(f"\nThe model is in {folder}, with a report in {folder / REPORT}. Try next:\n\n    {next_command}")
