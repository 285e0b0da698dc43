"""Every generator and latent trains, resumes and decodes on a stand-in for a card."""

from functools import partial
from itertools import chain

import pytest

import latentgen
from eval.card import train_and_resume
from latentgen import Responder, judging
from latentgen.conversation.acts.training import train_acts
from latentgen.decoding.constraints import Constraints
from latentgen.decoding.methods import METHODS
from latentgen.judging.bertscore import BertScore
from latentgen.latents import LATENTS
from latentgen.nn.pretrained import load_pretrained
from latentgen.nn.tag_guide import TagGuide
from tests.conversation.acts.toy_acts import SMALL, TRAIN
from tests.gpu.stand_in import CARD, stand_in, trips_by_token
from tests.judging.test_judge import DIALOGUES, folders  # noqa: F401
from tests.toy import TINY, encoder_for, random_responder, tagged_bags, toy_bags

SETTINGS = {"language": "given", "device": "cuda", "steps": 1, "generator.max_reply_words": 3, "decoding.drafts": 4}
SETTINGS |= {"decoding.method": "greedy"}  # which keeps validation short
WITH_LATENT = {"joint.batch_posts": 2, "joint.samples": 2, "predictor.batch_posts": 4}
ENGLISH = {"language": "en", "generator.max_reply_words": 4}
POSTS = ["Any tea?", "How about rice?"]


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path / "cache"))  # or another test's embeddings would be used
    monkeypatch.setattr("latentgen.training.roles.final_evaluation", lambda *_: None)
    monkeypatch.setattr("gc.collect", lambda: None)
    # An untrained model seldom ends a reply, and would go through every further round.
    monkeypatch.setattr("latentgen.decoding.methods._FURTHER_SAMPLINGS", 1)
    monkeypatch.setattr("latentgen.decoding.constraints._MOST_TOKENS_IN_WORD", 2)


@pytest.fixture
def trainer(tmp_path, pretrained, language_models):
    def train(family, latent, **more):
        if family == "scratch":
            own = TINY | encoder_for(latent, pretrained) | {"generator.dropout": 0.1}
        elif family in ("t5", "bart"):
            own = {"generator.pretrained": pretrained(family)} | encoder_for(latent, pretrained)
        else:
            own = {"generator.pretrained": language_models.base(family), "generator.batch_tokens": 16}
            own |= {} if latent == "none" else {"predictor.encoder": pretrained("bert"), "decoding.selected": 2}
        settings = own | SETTINGS | {"latent": latent} | ({} if latent == "none" else WITH_LATENT) | more
        bags = toy_bags()[::8] if settings["language"] == "en" else tagged_bags()[::2]
        return latentgen.train(data=bags[1:], dev=bags[:1], out=tmp_path / "run", quiet=True, **settings)

    return train


def trips_of(make_responder, methods=METHODS):
    """Those from one token to the next, in making a model and answering with it."""
    with stand_in() as card, trips_by_token(card) as trips:
        responder = make_responder()
        assert all(tensor.is_cuda for tensor in chain(responder.model.parameters(), responder.model.buffers()))
        for method in methods:
            settings = {"method": method, "min_words": 2} | ({"top_p": 0.9} if method == "sample" else {})
            list(responder.generate_many(POSTS, banned=["want soup"], settings=settings))
    assert trips, "No search took two steps."
    return set(chain(*trips))


@pytest.mark.parametrize("latent", LATENTS)
@pytest.mark.parametrize("family", ["scratch", "bart", "qwen2"])
def test_every_stage_and_method_stays_on_the_card(trainer, family, latent):
    assert trips_of(partial(trainer, family, latent)) == set()


@pytest.mark.parametrize(
    ("family", "latent", "more"),
    [
        ("scratch", "pos-sample", {"generator.append_tags": True, "generator.unguided": 0.0}),
        ("scratch", "pos-generate", ENGLISH | {"joint.sampled_loss": 0.5, "generator.unguided": 0.5, "passes": 2}),
        ("t5", "none", ENGLISH),
        ("gpt2", "none", {"generator.lora_rank": 0}),
    ],
    ids=["appended", "sketching", "t5", "tuned in full"],
)
def test_other_settings_stay_on_the_card_and_resume(trainer, family, latent, more):
    train = partial(trainer, family, latent, steps=2, **more)
    assert trips_of(partial(train_and_resume, train, latent, 2), ["mbr"]) == set()


def test_a_model_that_cannot_be_packed_stays_on_the_card_but_reads_each_token(trainer):
    trips = trips_of(partial(trainer, "bloom", "none"), methods=[])
    assert {trip.partition(":")[0] for trip in trips} <= {"causal_runners.py"}


@pytest.mark.parametrize(("language", "model"), [("en", "llama"), ("zh", "bert")])
def test_the_judge_stays_on_the_card(folders, monkeypatch, language, model):  # noqa: F811
    monkeypatch.setitem(judging.DEFAULTS, language, judging.Default(folders[model], folders["encoder"], 0.5))
    with stand_in() as card:
        judging.load_judge(language, device="cuda").judge(*DIALOGUES[language])
        BertScore(folders["encoder"], 1, "tiny", CARD).compare([["No"]], [["Fine."]])
    assert card.trips


@pytest.mark.filterwarnings("ignore:PyTorch was compiled without cuDNN")
def test_the_act_tagger_stays_on_the_card(tmp_path):
    with stand_in() as card:
        train_acts(TRAIN, out=tmp_path / "acts", **SMALL | {"device": "cuda"}).tag(["Hello"])
    assert card.trips


def test_no_kernel_is_fetched_from_the_hub(pretrained):
    assert not load_pretrained("AutoModel", pretrained("bert"), "encoder").use_kernels


def test_a_seq2seq_model_writes_the_same_as_on_a_cpu(trainer, tmp_path):
    def answers(responder):
        found = responder.generate_many([*POSTS, "Tea"], 2, settings={"method": "beam"})
        return [(each.text, round(each.score, 3)) for each in chain(*found)]

    expected = answers(trainer("bart", "pos-sample", device="cpu", steps=12, **{"generator.learning_rate": 0.02}))
    with stand_in():
        assert answers(Responder.from_pretrained(tmp_path / "run", "cuda")) == expected != []


def on_card():
    return Responder(random_responder().model.place(CARD))


def test_it_finds_a_tensor_that_the_model_leaves_on_the_host(monkeypatch):
    cues = TagGuide.cues
    monkeypatch.setattr(TagGuide, "cues", lambda self, patterns: cues(self, patterns).cpu())
    with pytest.raises(AssertionError, match=r"wrong device.*tag_guide\.py"):
        trips_of(on_card, ["greedy"])


def test_it_finds_a_trip_for_each_token(monkeypatch):
    apply = Constraints.apply
    monkeypatch.setattr(Constraints, "apply", lambda self, probs, beams: apply(self, probs / float(probs.max()), beams))
    assert [trip.rpartition(" ")[2] for trip in trips_of(on_card, ["greedy"])] == ["__float__"]
