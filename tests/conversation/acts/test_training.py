import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from latentgen.conversation.acts.evaluation import evaluate_acts
from latentgen.conversation.acts.plan import Record, Stage, hold_out
from latentgen.conversation.acts.settings import ActsConfig
from latentgen.conversation.acts.tagger import ActTagger
from latentgen.conversation.acts.task import VoterTask
from latentgen.conversation.acts.taxonomy import ACTS, STARTER
from latentgen.conversation.acts.training import train_acts
from latentgen.conversation.acts.utterances import Utterance, read_utterances
from latentgen.errors import UserError
from tests.conversation.acts.toy_acts import SMALL, TRAIN, UNSEEN
from tests.toy import same_weights, weights

ROOT = Path(__file__).parents[3]
TEXTS = [row["text"] for row in UNSEEN]
INTENTS = {
    "balance": ["what is my balance", "how much money do I have", "show my account balance"],
    "lost": ["I lost my card", "my card was stolen", "block my missing card"],
    "transfer": ["send money to a friend", "make a transfer", "transfer funds to savings"],
    "hours": ["when does the branch open", "opening hours", "are you open on Sunday"],
    "loan": ["I need a loan", "apply for a personal loan", "can I borrow for a car"],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acts") / "run"
    return train_acts(TRAIN, out=folder, **SMALL), folder


def test_it_learns_and_its_folder_gives_the_same_answers(run):
    tagger, folder = run
    assert list(tagger.voters) == ["ngrams", "subwords"]
    assert [tagged.act for tagged in tagger.tag(TEXTS)] == [row["act"] for row in UNSEEN]
    assert np.array_equal(ActTagger.from_pretrained(folder, "cpu").probabilities(TEXTS), tagger.probabilities(TEXTS))
    assert not (folder / "checkpoint").exists()


def test_private_details_leave_no_trace_in_the_subwords_or_the_ngrams(tmp_path):
    def learned(name, card):
        rows = [{"text": f"{word} {name}@example.com, card {card}", "act": "SR"} for word in ("Mail", "Ask")]
        tagger = train_acts([*rows, *TRAIN, *rows[:1]], out=tmp_path / name, **SMALL | {"steps": 1})
        return (tmp_path / name / "vocabulary.json").read_text(encoding="utf-8"), tagger.index.buckets.tolist()

    assert learned("zanzibar", "4111111111111111") == learned("vexillum", "5500000000000004")


def test_an_answer_does_not_depend_on_the_other_texts(run):
    texts = [*TEXTS, "", "word " * 2000, "\ud83d"]
    together = run[0].probabilities(texts)
    assert together == pytest.approx(np.vstack([run[0].probabilities([text]) for text in texts]), abs=1e-5)
    assert together.sum(1) == pytest.approx(1)
    assert run[0].tag([]) == []


def test_gibberish_gets_little_confidence(run):
    assert all(tagged.confidence < 0.4 for tagged in run[0].tag(["xkqz vvjq", "你好吗", "", "zzzzzz?"]))


def test_three_examples_an_intent_are_enough_and_other_topics_are_doubted(tmp_path):
    tagger = train_acts([(text, name) for name, texts in INTENTS.items() for text in texts], out=tmp_path, quiet=True)
    known = tagger.tag(["my balance please", "someone has stolen my card", "I want to make a transfer"])
    assert [tagged.act for tagged in known] == ["balance", "lost", "transfer"]
    strange = tagger.tag(["tell me a joke", "what is the weather in Paris", "asdf qwer"])
    assert max(tagged.confidence for tagged in strange) < 0.6 < min(tagged.confidence for tagged in known)


@pytest.mark.parametrize("architecture", ["bilstm-attention", "cnn", "cnn-lstm"])
def test_each_network_learns_by_itself(tmp_path, architecture):
    tagger = train_acts(TRAIN, dev=UNSEEN[:15], out=tmp_path, architecture=architecture, ngrams=False, **SMALL)
    assert evaluate_acts(tagger, UNSEEN[15:])["accuracy"] > 0.9


def test_the_contextual_lstm_reads_earlier_utterances(tmp_path):
    turns = [("coffee?", "asks"), ("sure", "accepts"), ("it rains", "states"), ("sure", "agrees")] * 4
    rows = [{"dialogue": number // 2, "text": text, "act": act} for number, (text, act) in enumerate(turns)]
    tagger = train_acts(rows, out=tmp_path, architecture="contextual-lstm", ngrams=False, **SMALL | {"steps": 100})
    assert evaluate_acts(tagger, rows)["accuracy"] == 1


@pytest.mark.parametrize("freeze", [False, True])
def test_an_encoder_is_tuned_unless_frozen_and_is_not_needed_again(tmp_path, pretrained, freeze):
    from safetensors.torch import load_file

    source = shutil.copytree(pretrained("bert"), tmp_path / "bert")
    settings = SMALL | {"encoder": str(source), "freeze": freeze, "ngrams": False, "learning_rate": 0.08}
    tagger = train_acts(TRAIN, dev=UNSEEN, out=tmp_path / "run", **settings)
    name = "encoder.layer.0.output.dense.weight"
    kept = weights(tmp_path / "run")[f"pretrained.embedding.model.{name}"]
    assert torch.equal(kept, load_file(source / "model.safetensors")[name]) == freeze
    shutil.rmtree(source)
    reopened = ActTagger.from_pretrained(tmp_path / "run")
    assert reopened.probabilities(TEXTS) == pytest.approx(tagger.probabilities(TEXTS))
    assert evaluate_acts(reopened, UNSEEN)["accuracy"] > 0.9


@pytest.mark.parametrize(("stage", "step"), [("subwords", 25), ("ngrams-refit", 1)])
def test_a_stopped_run_resumes_to_the_same_model(tmp_path, monkeypatch, run, stage, step):
    loss, steps = VoterTask.loss, []

    def failing(task, batch, part):
        steps.append(task.name)
        if steps.count(stage) == step:
            raise KeyboardInterrupt
        return loss(task, batch, part)

    monkeypatch.setattr(VoterTask, "loss", failing)
    with pytest.raises(KeyboardInterrupt):
        train_acts(TRAIN, out=tmp_path, **SMALL)
    with pytest.raises(UserError, match="has not finished"):
        ActTagger.from_pretrained(tmp_path)
    resumed = train_acts(TRAIN, out=tmp_path, **SMALL)
    assert steps.count("ngrams") == SMALL["steps"]
    assert same_weights(weights(tmp_path), weights(run[1]))
    assert resumed.calibration == run[0].calibration


def test_a_folder_is_never_overwritten(tmp_path, run):
    before = weights(run[1])
    with pytest.raises(UserError, match=r"different run.*the content of --data; seed \(was 0, now 1\)"):
        train_acts(TRAIN[1:], out=run[1], seed=1, **SMALL)
    assert train_acts(TRAIN, out=run[1], **SMALL).tag(TEXTS) == run[0].tag(TEXTS)
    assert same_weights(weights(run[1]), before)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        train_acts(TRAIN, out=tmp_path, **SMALL)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [("hi", "OC"), ("bye", "OC")]}, "Every utterance has the label 'OC'"),
        ({"data": TRAIN, "dev": [("hi", "OC")]}, "The labels in --dev"),
        ({"data": TRAIN, "widht": 3}, "Did you mean 'width'"),
        ({"data": TRAIN, "freeze": True}, "need an encoder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(UserError, match=message):
        train_acts(out=tmp_path / "run", quiet=True, **arguments)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("voter", ["ngrams", "subwords"])
def test_an_epoch_has_every_example_and_a_batch_is_the_sum_of_its_parts(run, voter):
    task = VoterTask(run[0], Stage(voter, read_utterances(TRAIN), ()), ActsConfig())
    assert sorted(np.concatenate(task.batches([0]))) == list(range(len(TRAIN)))
    with torch.no_grad():
        whole, *parts = (task.loss(task.train[:9], part)[0] for part in (slice(0, 9), slice(0, 2), slice(2, 9)))
    assert float(sum(parts)) == pytest.approx(float(whole), rel=1e-3)


def test_time_that_a_stage_leaves_goes_to_the_later_ones():
    record = Record(settings=ActsConfig(minutes=4), digests={}, seconds=60)
    budgets = record.budgets([Stage("subwords", (), ()), Stage("pretrained", (), ())]).values()
    assert sum(budget.minutes * budget.share for budget in budgets) == pytest.approx(3)


def test_holding_out_leaves_every_label_something_to_train_on():
    rows = [Utterance(str(number), "rare" if number < 2 else "common") for number in range(302)]
    train, dev = hold_out(rows, seed=0)
    assert sorted(train + dev) == sorted(rows)
    assert [row.act for row in dev] == ["common"] * 30


def test_held_out_rows_add_no_ngrams_and_no_subwords(tmp_path):
    rows = read_utterances(TRAIN)
    held_out = set(hold_out(rows, seed=0)[1])
    marked = [(f"{row.text} xqzv" if row in held_out else row.text, row.act) for row in rows]
    tagger = train_acts(marked, out=tmp_path, **SMALL | {"steps": 2})
    assert held_out and tagger.index.familiarity(["xqzv"]) == 0
    assert not [piece for piece in tagger.embeddings["subwords"].tokenizer.get_vocab() if "xq" in piece]


def test_labels_that_the_model_lacks_count_as_wrong(run, caplog):
    scores = evaluate_acts(run[0], [*UNSEEN[:3], {"text": "Do you like tea?", "act": "OC"}])
    assert (scores["accuracy"], list(scores["labels"]), scores["confusion"]) == (0.75, ["QY", "OC"], [[3, 0], [1, 0]])
    assert "no label 'OC'" in caplog.text


def test_with_no_data_it_learns_the_nine_acts_in_three_languages(tmp_path):
    tagger = train_acts(out=tmp_path, subwords=False, epochs=3, quiet=True)
    assert set(tagger.labels) == set(ACTS) and len(STARTER) == 3
    tagged = tagger.tag(["Hello there!", "HAYIR, İSTEMİYORUM", "我想申请一张新卡", "Kartım geldi mi?"])
    assert [each.act for each in tagged] == ["OC", "AR", "SR", "QY"]


def test_a_released_model_still_opens_and_answers_alike():
    tagged = ActTagger.from_pretrained(ROOT / "tests/fixtures/acts-format-2").tag(["any old tea", "I want cake."])
    assert [each.act for each in tagged] == ["QY", "SR"]
    assert [each.confidence for each in tagged] == pytest.approx([0.585, 0.999], abs=1e-3)


def test_new_models_have_the_released_format(run):
    for name in ("config.json", "acts-run.json"):
        assert json.loads((run[1] / name).read_bytes())["format_version"] == 2


def test_another_kind_of_model_or_a_damaged_one_is_named(tmp_path, run):
    with pytest.raises(UserError, match="another kind of model"):
        ActTagger.from_pretrained(ROOT / "tests/fixtures/format-1")
    copy = shutil.copytree(run[1], tmp_path / "copy")
    (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match=r"model\.safetensors is damaged"):
        ActTagger.from_pretrained(copy)


def test_the_manual_has_every_setting_and_act():
    page = (ROOT / "docs/acts.md").read_text(encoding="utf-8")
    assert [name for name in (*ActsConfig.model_fields, *ACTS) if f"`{name}`" not in page] == []
