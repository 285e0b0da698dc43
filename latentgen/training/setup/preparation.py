"""Before any step: check the command against the folder, and build a new run's model."""

import logging
from typing import NamedTuple

import torch

from latentgen.config import Config, StageName
from latentgen.corpus.tagged import TaggedCorpus
from latentgen.errors import UserError
from latentgen.latents import get_latent
from latentgen.training.engine.budget import Budget, plan_budgets
from latentgen.training.rewards import REWARDS
from latentgen.training.run import Run
from latentgen.training.setup.data import Split
from latentgen.training.setup.settings import for_device
from latentgen.training.setup.starting import start_run

logger = logging.getLogger(__name__)


class Prepared(NamedTuple):
    config: Config
    budgets: dict[StageName, Budget]  # of the stages that are left for this command
    corpus: TaggedCorpus | None = None  # if it has been tagged already


def prepare(run: Run, asked: Config, split: Split, device: torch.device, processes: int) -> Prepared:
    if run.record is None:
        config, corpus = start_run(run, asked, split, device, processes)
        return Prepared(config, plan_budgets(config, get_latent(config.latent).stages), corpus)
    budgets = run.plan(asked, get_latent(run.record.config.latent).stages)
    config = for_device(run.resume(asked, split.digests, budgets), device)
    if not (budgets := run.remaining(budgets) or run.extend(budgets)):
        logger.warning("This has already run. To train on, give it a larger budget.")
        return Prepared(config, budgets)
    run.check_order(next(iter(budgets)), from_trained=config.init is not None)
    # A run folder may be anyone's, so the name of code to import is never taken from one.
    if config.joint.reward not in (asked.joint.reward, *REWARDS):
        raise UserError(f"This run's reward is {config.joint.reward}. Give it again, as when the run began.")
    if (first := next(iter(budgets.values()))).total:
        unit, more = first.unit, f"{first.size:.12g}"
        logger.info(f"Extending the run in {run.folder} to --{unit} {first.total:.12g}: {more} more than it had.")
    return Prepared(config, budgets)
