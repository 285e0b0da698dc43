from pathlib import Path

import pytest

import latentgen
from latentgen import UserError
from latentgen.config import Choices, Config, configure, parse_assignments, read_settings, resolve
from tests.settings_page import settings_page
from tests.toy import toy_bags

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "assignment, message",
    [
        ("generator.widht=64", "Did you mean 'generator.width'"),
        ("kl_weight=0", "Did you mean 'joint.kl_weight'"),
        ("minuts=3", "Did you mean 'minutes'"),
        ("generator.width=wide", "'generator.width' cannot be 'wide'"),
        ("generator.width=30", "4 heads do not divide a width of 30"),
        ("minutes=.inf", "'minutes' cannot be inf"),
        ("seed", "key=value"),
        ("data=[a", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_explained(assignment, message):
    with pytest.raises(UserError, match=message):
        configure(Config(), parse_assignments([assignment]))


def test_options_override_the_file_one_setting_at_a_time(tmp_path):
    file = tmp_path / "run.yaml"
    file.write_text(
        "joint:\nminutes: 5\ndata: 对话.tsv\ngenerator:\n  width: 64\n  learning_rate: 1e-3\n", encoding="utf-8-sig"
    )
    config = read_settings(file, {"steps": 9, "generator.width": 32})
    assert (config.minutes, config.steps, config.data) == (None, 9, ["对话.tsv"])
    assert (config.generator.width, config.generator.learning_rate) == (32, 0.001)


@pytest.mark.parametrize("in_file, option", [("minutes", "epochs"), ("epochs", "steps"), ("epochs", "minutes")])
def test_a_budget_replaces_the_files(tmp_path, in_file, option):
    (tmp_path / "run.yaml").write_text(f"{in_file}: 5")
    config = read_settings(tmp_path / "run.yaml", {option: 2})
    assert (getattr(config, in_file), getattr(config, option)) == (None, 2)


def test_pretrained_is_short_for_the_generators_setting(tmp_path):
    generator = read_settings(None, {"pretrained": tmp_path, "generator": {"dropout": 0.1}}).generator
    assert (generator.pretrained, generator.dropout) == (str(tmp_path), 0.1)


def test_the_users_value_wins_and_then_the_earliest_default():
    first = Choices(defaults={"seed": 1, "generator.width": 64})
    config = resolve(
        configure(Config(), {"seed": 0, "generator.layers": None}),
        first,
        lambda config: Choices(defaults={"generator.width": 8, "generator.layers": config.generator.width // 32}),
    )
    assert (config.seed, config.generator.width, config.generator.layers) == (0, 64, 2)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"latent": "pos"}, "'latent' cannot be 'pos'.*'sentence'"),
        ({"latent": "none", "stage": "joint"}, "has no joint stage"),
        ({"latent": "none", "joint.kl_weight": 0.0}, r"joint\.kl_weight cannot be set for latent=none"),
        ({"latent": "sentence", "generator.append_tags": True}, "append_tags cannot be set for latent=sentence"),
        ({"latent": "pos-generate", "predictor.by_length": True}, "by_length cannot be set for latent=pos-generate"),
        ({"predictor.encoder": "a/b"}, "encoder cannot be set for latent=pos-sample"),
        ({"generator.append_tags": True, "generator.unguided": 0.4}, "unguided needs"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        latentgen.train(data=toy_bags(), out=tmp_path, steps=1, quiet=True, pretrained="none", **settings)


def test_the_settings_page_is_current():
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == settings_page()


@pytest.mark.parametrize("file", sorted((ROOT / "configs").rglob("*.yaml")), ids=lambda file: file.name)
def test_the_bundled_configs_are_valid(file):
    assert read_settings(file, {}) != Config()
