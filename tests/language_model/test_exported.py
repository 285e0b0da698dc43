"""An exported language model writes what the model itself does, and is exported once."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch

import pytest
import torch

from latentgen import Responder, UserError
from latentgen.corpus.bags import Bag
from latentgen.decoding.strategies import NOISE, Beam, Sample
from latentgen.generators import base_model, causal_lm
from latentgen.runtimes import checking, exported_lm, sessions
from latentgen.runtimes.sessions import NotExportableError, cached_graph
from latentgen.storage.weights import read_tensors
from tests.toy import decode

POSTS = ["Do you like tea?", "Any more soup or rice? " * 4, "Tea", "Is the door open?", "Rice?"]
PLAIN = {"decoding.method": "greedy"}


@pytest.fixture(scope="module", params=["qwen2", "gpt2"])
def in_fp32(request, language_models):
    folder, eager = language_models.run(request.param, "none", **PLAIN)
    return eager, Responder.from_pretrained(folder, runtime="fp32")


@pytest.fixture(scope="module")
def in_int8(language_models):
    folder, eager = language_models.run()
    return folder, eager, Responder.from_pretrained(folder, runtime="int8")


def texts(answers):
    return [[candidate.text for candidate in candidates] for candidates in answers]


def log_probs(responder):
    generator, posts = responder.model.generator, [responder.prompt(Bag(post)).tokens for post in POSTS[:2]]
    replies = [generator.tokenizer.encode_reply([text], {}) for text in ("I want tea.", "I want", "The door")]
    with torch.no_grad():
        return generator(posts, [replies] * 2, [()] * 6)


def test_in_fp32_it_writes_and_scores_as_the_eager_model_does(in_fp32):
    eager, exported = in_fp32
    assert exported.model.is_exported and not eager.model.is_exported
    assert texts(exported.generate_many(POSTS)) == texts(eager.generate_many(POSTS))
    torch.testing.assert_close(log_probs(exported), log_probs(eager), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("search", ["beam", "samples"])
def test_its_cache_serves_beams_and_rows_that_finish_apart(in_fp32, search):
    noise = torch.rand(8 * len(POSTS), NOISE, generator=torch.Generator().manual_seed(0))
    each, strategy = (1, Beam(5)) if search == "beam" else (8, Sample(1.0, noise))
    expected, found = (decode(one, POSTS, each, [()] * each * len(POSTS), strategy) for one in in_fp32)
    for own, other in zip(expected, found, strict=True):
        assert [one.tokens for one in own] == [one.tokens for one in other]
        assert [one.log_prob for one in own] == pytest.approx([one.log_prob for one in other], abs=1e-3)


def test_in_8_bits_its_scores_are_near_the_eager_ones(in_int8):
    _, eager, exported = in_int8
    assert 1e-5 < (log_probs(exported) - log_probs(eager)).abs().mean() < 0.05


def test_in_8_bits_a_posts_drafts_do_not_depend_on_its_batch(in_int8):
    exported = in_int8[2]
    together = decode(exported, POSTS, 1, [()] * len(POSTS), Beam(9))
    for post, found in zip(POSTS, together, strict=True):
        assert dict(found) == pytest.approx(dict(decode(exported, [post], 1, [()], Beam(9))[0]), abs=1e-5)
    assert texts(exported.generate_many(POSTS, 2)) == texts(exported.generate(post, 2) for post in POSTS)


def test_an_exported_model_is_saved_whole_without_its_base(in_int8, tmp_path):
    folder = in_int8[0]
    with patch.object(base_model, "load_base", side_effect=AssertionError):
        Responder.from_pretrained(folder, runtime="int8").save_pretrained(tmp_path, with_pairs=True)
    assert (tmp_path / "README.md").read_bytes() == (folder / "README.md").read_bytes()
    torch.testing.assert_close(*(read_tensors(each / "model.safetensors")[0] for each in (tmp_path, folder)))


def test_it_gives_transformers_the_same_share_of_its_adapter_as_the_eager_model(language_models, tmp_path):
    folder, eager = language_models.run("qwen2", "none", "zh", **{"generator.adapter_weight": None})
    eager.export(tmp_path / "a")
    Responder.from_pretrained(folder, runtime="int8").export(tmp_path / "b")
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in "ab"}) == 1


def test_once_exported_it_answers_without_transformers_and_leaves_its_folder_alone(in_int8):
    folder = in_int8[0]
    before = sorted(folder.rglob("*"))
    script = "import sys, latentgen; latentgen.Responder.from_pretrained(sys.argv[1]).generate('Tea?', 2)"
    script += "; print('peft' in sys.modules, 'latentgen.runtimes.graphs' in sys.modules)"
    environment = os.environ | {"LATENTGEN_RUNTIME": "int8"}
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, env=environment)
    assert (done.stdout.split(), sorted(folder.rglob("*"))) == (["False", "False"], before), done.stderr


def test_other_weights_or_another_share_of_them_need_another_export(in_int8, language_models, tmp_path):
    copy = shutil.copytree(in_int8[0], tmp_path / "copy")
    with patch.object(exported_lm, "_export", side_effect=NotExportableError("asked again")):
        Responder.from_pretrained(copy, runtime="int8")
        config = copy / "config.json"
        config.write_text(config.read_text().replace('"adapter_weight": null', '"adapter_weight": 0.25'))
        for folder in (copy, in_int8[0] / "two-stage"):
            with pytest.raises(UserError, match="asked again"):
                Responder.from_pretrained(folder, runtime="int8")


def test_a_model_that_cannot_be_exported_runs_in_pytorch(language_models, monkeypatch, caplog):
    folder, eager = language_models.run("gemma2", "none", **PLAIN)
    monkeypatch.setattr(sessions, "_LEAST_PARAMETERS", 0)
    assert Responder.from_pretrained(folder).generate("Tea?") == eager.generate("Tea?")
    assert "its attention has softcap" in caplog.text


def test_an_export_that_costs_too_much_loss_is_refused(language_models, monkeypatch):
    monkeypatch.setattr(causal_lm, "weight_bits", lambda: 2)
    monkeypatch.setattr(checking, "_MOST_LOSS", 1e-4)  # a tiny model is unsure of everything
    with pytest.raises(UserError, match="would raise the loss by"):
        Responder.from_pretrained(language_models.run("llama", "none", **PLAIN)[0], runtime="int8")


def test_an_unknown_runtime_is_refused(language_models):
    with pytest.raises(UserError, match="auto, eager, fp32, int8, not 'int3'"):
        Responder.from_pretrained(language_models.run()[0], runtime="int3")


def cached_session(key, export):
    return cached_graph(key, export, sessions.open_session)


class TestCache:
    @pytest.fixture(autouse=True)
    def plain_files(self, monkeypatch, tmp_path):
        monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path))
        monkeypatch.setattr(sessions, "open_session", lambda path: int(path.read_text()))
        self.exports = 0

    def export(self, path):
        self.exports += 1
        path.write_text("1" * 100)

    def test_callers_at_once_share_one_export(self):
        with ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(cached_session, [["key"]] * 8, [self.export] * 8))) == self.exports == 1

    def test_a_damaged_export_is_made_again(self, tmp_path):
        whole = cached_session(["key"], self.export)
        next(tmp_path.glob("*/graph.onnx")).write_text("damaged")
        assert (cached_session(["key"], self.export), self.exports) == (whole, 2)

    def test_a_refusal_is_remembered(self):
        for export in (Mock(side_effect=NotExportableError("odd")), self.export):
            with pytest.raises(NotExportableError, match="odd"):
                cached_session(["key"], export)

    def test_a_lack_of_memory_neither_refuses_a_model_nor_deletes_its_export(self):
        def export(path):
            with sessions.refusing():
                raise RuntimeError("can't allocate memory")

        with pytest.raises(MemoryError):
            cached_session(["key"], export)
        cached_session(["key"], self.export)
        with pytest.raises(MemoryError), patch.object(sessions, "open_session", export):
            cached_session(["key"], self.export)
        assert cached_session(["key"], self.export) and self.exports == 1

    def test_an_export_is_private_and_opens_from_a_read_only_cache(self, tmp_path):
        cached_session(["key"], self.export)
        assert os.name == "nt" or next(tmp_path.glob("exported-*/")).stat().st_mode & 0o077 == 0
        with patch("os.utime", side_effect=OSError), patch.object(sessions, "FileLock", side_effect=OSError):
            assert cached_session(["key"], self.export)

    def test_a_full_disk_is_not_remembered(self):
        with pytest.raises(NotExportableError, match="LATENTGEN_CACHE"):
            cached_session(["key"], Mock(side_effect=OSError("full")))
        assert cached_session(["key"], self.export)

    def test_the_export_that_was_used_longest_ago_makes_room(self, monkeypatch, tmp_path):
        monkeypatch.setattr(sessions, "_MOST_CACHED_BYTES", 150)
        for key in ("a", "b", "a", "c"):
            for folder in tmp_path.glob("exported-*/"):
                os.utime(folder, (0, folder.stat().st_mtime - 10))
            cached_session([key], self.export)
        cached_session(["a"], self.export)
        assert (self.exports, len(list(tmp_path.glob("exported-*/")))) == (3, 2)
