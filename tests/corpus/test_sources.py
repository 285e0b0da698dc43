import gzip
import json
from pathlib import Path

import openpyxl
import pytest
import yaml

from latentgen.corpus.bags import Bag
from latentgen.corpus.reading import read_bags
from latentgen.errors import UserError

CONFIGS = Path(__file__).parents[2] / "configs"
ROWS = [{"post": "Tea?", "response": "Yes."}, {"post": "Cake?", "response": "12"}, {"post": "Tea?", "response": "No."}]
BAGS = [Bag("Tea?", ("Yes.", "No.")), Bag("Cake?", ("12",))]


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    """The library, offline and with empty caches even if it was imported before the environment was set."""
    import datasets
    import huggingface_hub.constants

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return datasets


def test_python_rows(datasets):
    dataset = datasets.Dataset.from_list(ROWS)
    pairs = (tuple(row.values()) for row in ROWS)
    for source in ROWS, pairs, BAGS, dataset, [dataset], dataset.to_dict(), dataset.to_iterable_dataset():
        assert read_bags(source) == BAGS
    assert read_bags(dataset.select([1])) == BAGS[1:]
    frame = datasets.Dataset.from_list([{"post": "Tea?", "responses": ["Yes.", "No."]}]).to_pandas()
    assert read_bags(frame) == BAGS[:1]


def test_parquet(datasets):
    datasets.Dataset.from_list(ROWS).to_parquet("rows.parquet")
    assert read_bags("rows.parquet") == BAGS


def test_a_saved_folder_gives_all_its_splits_or_the_one_named(datasets, caplog):
    splits = {"train": datasets.Dataset.from_list(ROWS[:2]), "test": datasets.Dataset.from_list(ROWS[2:])}
    datasets.DatasetDict(splits).save_to_disk("saved")
    assert read_bags("saved#test") == read_bags("saved/test") == [Bag("Tea?", ("No.",))]
    assert not caplog.messages
    assert read_bags("saved") == BAGS
    assert "reading all of saved (train, test)" in caplog.text
    with pytest.raises(UserError, match=r"no split or sheet 'dev'\. It has: train, test"):
        read_bags("saved#dev")


def test_a_workbook_with_notes_and_merged_posts(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Fill in the next sheet."])
    sheet = workbook.create_sheet("Replies")
    for row in ["March"], [], ["Post", "Reply"], ["Tea?", "Yes."], [None, "No."], ["Cake?", 12]:
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    workbook.save(tmp_path / "book.xlsx")
    assert read_bags(tmp_path / "book.xlsx") == read_bags(f"{tmp_path}/book.xlsx#Replies") == BAGS
    assert "skipped the sheet" in caplog.text


def test_the_circa_config_reads_a_local_data_set_of_that_name(datasets):
    rows = [{"context": "X and Y are at home.", "question-X": x["post"], "answer-Y": x["response"]} for x in ROWS]
    datasets.Dataset.from_list(rows).to_parquet("google-research-datasets/circa/data/train-00000-of-00001.parquet")
    config = yaml.safe_load((CONFIGS / "circa.yaml").read_text())
    assert read_bags(config["data"], config["columns"]) == BAGS


def test_the_lccc_config_reads_its_files_from_the_hub_cache(datasets):
    repository, commit = Path("hub/datasets--silver--lccc"), "0" * 40
    snapshot = repository / "snapshots" / commit
    snapshot.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    for split, turns in {"train": ["喝 茶 吗", "好"], "valid": ["饿 吗", "不"]}.items():
        (snapshot / f"lccc_base_{split}.jsonl.gz").write_bytes(gzip.compress(json.dumps(turns).encode()))
    config = yaml.safe_load((CONFIGS / "lccc.yaml").read_text())
    assert read_bags(config["data"]) == [Bag("喝 茶 吗", ("好",))]
    assert read_bags(config["dev"]) == [Bag("饿 吗", ("不",))]


def test_a_subset_and_split_can_be_named(datasets):
    datasets.Dataset.from_list(ROWS).to_parquet("team/chat/small.parquet")
    datasets.Dataset.from_list(ROWS[:1]).to_parquet("team/chat/large.parquet")
    subsets = [
        {"config_name": x, "data_files": [{"split": "test", "path": f"{x}.parquet"}]} for x in ("large", "small")
    ]
    Path("team/chat/README.md").write_text(f"---\n{yaml.safe_dump({'configs': subsets})}---\n")
    assert read_bags("hf:team/chat:small#test") == read_bags("hf://datasets/team/chat:small") == BAGS


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("data/train", "data/train: there is no such file"),
        (".", "not saved by `datasets`"),
        ("hf:circa", "hf:OWNER/NAME"),
        ("hf:team/absent/train.jsonl", "cannot be loaded from the Hub"),
        ([], "no posts and replies"),
        (7, "Cannot read a corpus from int"),
    ],
)
def test_a_source_that_is_not_there_says_so(datasets, source, cause):
    with pytest.raises(UserError, match=cause):
        read_bags(source)
