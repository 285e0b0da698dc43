"""A classifier's scores on labelled utterances."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from latentgen.conversation.acts.tagger import ActTagger
from latentgen.conversation.acts.utterances import read_utterances
from latentgen.corpus.columns import listed
from latentgen.errors import UserError
from latentgen.metrics.classification import Confusion, calibration_error, macro_auc

logger = logging.getLogger(__name__)


def evaluate_acts(
    model: ActTagger | str | Path, data: Any, columns: Mapping[str, str] | None = None, encoding: str | None = None
) -> dict[str, Any]:
    """What `latentgen acts evaluate --json` prints. `confusion` is [true, chosen], in the order of `labels`."""
    utterances = read_utterances(data, columns, encoding=encoding)
    tagger = model if isinstance(model, ActTagger) else ActTagger.from_pretrained(model)
    present = {utterance.act for utterance in utterances}
    unknown = sorted(present.difference(tagger.labels))
    if len(unknown) == len(present):
        raise UserError(f"The data's labels ({listed(unknown)}) are not the model's ({listed(tagger.labels)}).")
    if unknown:
        logger.warning("Warning: the model has no label %s. Those rows count as wrong.", listed(unknown))

    labels = tagger.labels + unknown
    truth = np.array([labels.index(utterance.act) for utterance in utterances])
    probabilities = tagger.probabilities(utterances)
    chosen = tagger.choose(probabilities)
    confusion = Confusion.of(truth, chosen, len(labels))
    by_label, shown = confusion.by_label() | {"support": confusion.support}, np.flatnonzero(confusion.occurring)
    return {
        **confusion.summary(),
        "auc": macro_auc(truth, np.pad(probabilities, ((0, 0), (0, len(unknown))))),
        "calibration_error": calibration_error(probabilities[np.arange(len(chosen)), chosen], chosen == truth),
        "utterances": len(utterances),
        "labels": {labels[label]: {name: values[label].item() for name, values in by_label.items()} for label in shown},
        "confusion": confusion.counts[np.ix_(shown, shown)].tolist(),
    }
