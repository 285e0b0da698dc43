"""One corpus's tables, as Markdown."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from fluency import POSTS_JUDGED, fluency_loss
from runs import PRETRAINED, PRETRAINED_MINUTES, Runs

from latentgen import Candidate, Responder
from latentgen.corpus.reading import read_bags, read_test_set
from latentgen.corpus.splitting import without_posts
from latentgen.corpus.stored import spread
from latentgen.metrics.faithfulness import pos_edit_distance
from latentgen.metrics.overlap import max_f1
from latentgen.reports.scorecard import build_scorecard
from latentgen.training.engine.folder import TWO_STAGE

CANDIDATES, POSTS_STEERED = 5, 320
COLUMNS = {
    "BLEU-1": ("bleu", 0),
    "BLEU-2": ("bleu", 1),
    "BLEU-4": ("bleu", 3),
    "max F1": ("max_f1", None),
    "lift": ("lift", None),
    "echo": ("echo", None),
    "stutter": ("stutter", None),
    "distinct-2": ("distinct", 1),
    "top share": ("top_share", None),
    "coverage": ("coverage", None),
    "max F1 of all 5": ("mean_max_f1", None),
    "fluency loss": ("fluency", None),
    "sketches": ("sketches", None),
    "POS edit distance": ("pos_edit_distance", None),
    "latent overlap": ("latent_overlap", None),
    "has its word": ("has_word", None),
}
PLAIN_DECODING = {
    "MBR": {},
    "greedy": {"method": "greedy"},
    "beam": {"method": "beam", "beam": CANDIDATES},
    "sampling": {"method": "sample", "temperature": 0.7},
}
PREDICTOR_ALONE = {"sketches": 0}


class System(NamedTuple):
    model: Path
    settings: Mapping[str, Any] = {}
    fluency: bool = False


class Tables:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.title = runs, f"{runs.corpus.name}, {runs.minutes} minutes"
        self.bags = read_test_set(runs.corpus / "test.jsonl")
        self.training = without_posts(read_bags(runs.corpus / "train.jsonl"), self.bags)
        self.language = Responder.from_pretrained(runs.default()).language

    def default_against_plain(self) -> None:
        by_seed = []
        for seed in self.runs.seeds:
            systems = {"default": System(self.runs.default(seed), fluency=seed == 0)}
            for name, settings in PLAIN_DECODING.items():
                judged = seed == 0 and name == "sampling"
                systems[f"plain, {name}"] = System(self.runs.plain(seed), settings, judged)
            by_seed.append(self._score(systems, all_candidates=True))
        _print(self.title, by_seed, skip=("BLEU-4", "POS edit distance"))
        rival = _rival(by_seed)
        print(f"\nThe one to beat is {by_seed[0][rival]['system']}.")
        for seed, rows in enumerate(by_seed):
            default, plain = rows[0], rows[rival]
            figures = f"{default['bleu'][1]:.1f} against {plain['bleu'][1]:.1f}, p = {plain['p_values']['bleu'][1]:.3f}"
            print(f"Seed {seed}: BLEU-2 {figures}")

    def latents(self) -> None:
        runs = self.runs
        models = {"pos-sample": runs.default(), "pos-generate": runs.pos_generate(), "sentence": runs.sentence()}
        models["word"] = runs.word()
        systems = {}
        for name, folder in models.items():
            systems[f"{name}, REINFORCE"] = System(folder, PREDICTOR_ALONE)
            systems[f"{name}, two-stage"] = System(folder / TWO_STAGE, PREDICTOR_ALONE)
        systems["none"] = System(runs.plain())
        if runs.corpus.name == "circa":
            systems[f"pos-sample on {PRETRAINED}, {PRETRAINED_MINUTES} minutes"] = System(runs.pretrained())
        _print(self.title, [self._score(systems)])

    def candidate_counts(self) -> None:
        models = {500: self.runs.default()} | {count: self.runs.with_candidates(count) for count in (100, 2000)}
        systems = {f"K = {count:,}": System(folder, PREDICTOR_ALONE) for count, folder in models.items()}
        _print(self.title, [[row for row in self._score(systems) if not row["control"]]])

    def steering(self) -> None:
        """Each post is asked for the pattern of its first reference."""
        responder, language = Responder.from_pretrained(self.runs.default()), self.language
        patterns = [language.tag(language.tidy(bag.responses[0])).tags for bag in self.bags]
        known, longest = set(responder.blueprint.latent.tags), responder.blueprint.most_words
        asked = [
            pair for pair in zip(self.bags, patterns, strict=True) if known >= set(pair[1]) and len(pair[1]) <= longest
        ]

        asked = [asked[i] for i in spread(len(asked), POSTS_STEERED)]

        def distance(method: str) -> float:
            options = {"settings": {"method": method}}
            best = (
                responder.generate(bag.post, context=bag.context, pattern=tags, **options)[0] for bag, tags in asked
            )
            return fmean(pos_edit_distance(reply.pattern, language.tag(reply.text).tags) for reply in best)

        found = self._kept(
            self.runs.default(), "steering", lambda: {name: distance(name) for name in ("mbr", "greedy")}
        )
        print(f"\nPOS edit distance on {len(asked):,} patterns: {found['mbr']:.3f}, greedy {found['greedy']:.3f}")

    def _score(self, systems: Mapping[str, System], all_candidates: bool = False) -> list[dict[str, Any]]:
        replies = {name: self._replies(system) for name, system in systems.items()}
        card = build_scorecard(replies, self.bags, self.language, training=self.training)
        rows = card.rows
        for row, (name, system) in zip(rows, systems.items(), strict=False):
            if all_candidates and "coverage" in row:
                groups = card.scorer.splitter.split_groups([[reply.text for reply in group] for group in replies[name]])
                pairs = zip(groups, card.scorer.references.bags, strict=True)
                row["mean_max_f1"] = fmean(max_f1(set(words), map(set, bag)) for group, bag in pairs for words in group)
            if any(sketches := [group[0].sketch for group in replies[name]]):
                row["sketches"] = fmean(sketches)
            if name.startswith("word"):
                del row["latent_overlap"]  # which is for sentences
                candidates = (reply for group in replies[name] for reply in group)
                row["has_word"] = fmean(each.sentence.lower() in self.language.words(each.text) for each in candidates)
            if system.fluency:
                row["fluency"] = self._fluency(system, replies[name])
        return rows

    def _replies(self, system: System) -> list[list[Candidate]]:
        def write() -> list:
            groups = Responder.from_pretrained(system.model).generate_many(
                self.bags, CANDIDATES, settings=system.settings
            )
            return [list(map(asdict, group)) for group in groups]

        return [
            [Candidate(**reply) for reply in group]
            for group in self._kept(system.model, _name("replies", system), write)
        ]

    def _fluency(self, system: System, replies: Sequence[Sequence[Candidate]]) -> float:
        language = self.language.name
        texts = [reply.text for post in spread(len(replies), POSTS_JUDGED[language]) for reply in replies[post]]
        return self._kept(system.model, _name("fluency", system), lambda: fluency_loss(texts, language))

    def _kept(self, model: Path, name: str, make: Callable[[], Any]) -> Any:
        path = self.runs.out / "kept" / model.relative_to(self.runs.out) / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(make(), ensure_ascii=False), encoding="utf-8")
        return json.loads(path.read_bytes())


def _rival(by_seed: Sequence[Sequence[dict[str, Any]]]) -> int:
    """The plain decoding with the best BLEU-2 within the limits on echo, stutter and diversity; MBR if none is."""
    human = by_seed[0][-1]

    def standing(place: int) -> float:
        def mean(pick: Callable[[dict[str, Any]], float]) -> float:
            return fmean(pick(rows[place]) for rows in by_seed)

        kept = [
            mean(lambda row: row["echo"]) <= 1.5 * human["echo"] + 0.02,
            mean(lambda row: row["stutter"]) <= 0.03,
            mean(lambda row: row["distinct"][1]) >= 0.55 * human["distinct"][1],
            mean(lambda row: row["top_share"]) <= 0.03,
        ]
        return mean(lambda row: row["bleu"][1]) if all(kept) else 0.0

    return max(range(1, 1 + len(PLAIN_DECODING)), key=standing)


def _name(kind: str, system: System) -> str:
    return "-".join([kind, *(f"{key}={value}" for key, value in system.settings.items())])


def _print(title: str, by_seed: Sequence[Sequence[dict[str, Any]]], skip: Sequence[str] = ()) -> None:
    shown = {name: at for name, at in COLUMNS.items() if name not in skip and any(at[0] in row for row in by_seed[0])}
    print(f"\n| {title} | {' | '.join(shown)} |\n|{'---|' * (len(shown) + 1)}")
    for rows in zip(*by_seed, strict=True):
        label = f"`{rows[0]['system']}`" if rows[0]["control"] else rows[0]["system"]
        print(f"| {label} | {' | '.join(_cell(rows, *column) for column in shown.values())} |", flush=True)


def _cell(rows: Sequence[dict[str, Any]], key: str, index: int | None) -> str:
    """The mean over seeds, marked if it differs from the first system's under every one."""

    def pick(figures: dict[str, Any]) -> float:
        return figures[key] if index is None else figures[key][index]

    if key not in rows[0]:
        return "–"
    tested = not rows[0]["control"] and key in rows[0].get("p_values", {})
    mark = r"\*" if tested and all(pick(row["p_values"]) < 0.05 for row in rows) else ""
    digits = {"bleu": 1, "fluency": 2}.get(key, 3)
    return f"{fmean(pick(row) for row in rows if key in row):.{digits}f}{mark}"
