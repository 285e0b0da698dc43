from concurrent.futures import ThreadPoolExecutor

import pytest

from latentgen.conversation.acts import training
from latentgen.conversation.policy.loading import cached_tagger

ROWS = [{"text": f"{word} {number}", "act": word} for word in ("red", "blue") for number in range(3)]


@pytest.fixture
def runs(monkeypatch, tmp_path):
    """A folder for each real training."""
    monkeypatch.setenv("LATENTGEN_CACHE", str(tmp_path / "cache"))
    folders, train = [], training.train_acts

    def counted(rows, out, **settings):
        folders.append(out)
        return train(rows, out=out, steps=5, **settings)

    monkeypatch.setattr(training, "train_acts", counted)
    return folders


def test_two_first_uses_train_once_and_other_content_trains_again(runs):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cached_tagger("colours", ROWS), range(2))
    assert len(runs) == 1
    assert first.tag(["red"]) == second.tag(["red"])
    cached_tagger("colours", ROWS[1:])
    assert len(set(runs)) == 2


@pytest.mark.parametrize("killed", [True, False])
def test_what_a_kill_or_a_bad_disk_left_is_made_again(runs, killed):
    cached_tagger("colours", ROWS)
    folder = runs[0].with_suffix("")
    (folder / "model.safetensors").write_bytes(b"cut sho")
    if killed:
        folder.rename(runs[0])
    assert cached_tagger("colours", ROWS).tag(["red"])[0].act == "red"
    cached_tagger("colours", ROWS)
    assert len(runs) == 2
    assert not runs[0].exists()


def test_it_works_without_a_cache(runs, tmp_path, caplog):
    (tmp_path / "cache").write_text("in the way")
    assert cached_tagger("colours", ROWS).labels == ["blue", "red"]
    assert "LATENTGEN_CACHE" in caplog.text
