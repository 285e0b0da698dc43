"""Choices for GPUs, on mocks of what torch says about them."""

import pytest
import torch

from latentgen import UserError
from latentgen.nn.hardware import choose_device, replies_that_fit

BUILD = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
GIB = 2**30
LARGE = {"weights": 300_000_000, "width": 512, "vocabulary": 250_000, "post_tokens": 128, "reply_tokens": 64}
SMALL = {"weights": 1_000_000, "width": 128, "vocabulary": 2000, "post_tokens": 128, "reply_tokens": 64}


@pytest.fixture
def machine(monkeypatch):
    def install(architectures, *cards):
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: cards[card.index or 0])

    return install


@pytest.mark.parametrize(
    "architectures, card, chosen",
    [
        (BUILD, (8, 6), "cuda"),
        (BUILD, (8, 9), "cuda"),
        (BUILD, (12, 1), "cuda"),
        (BUILD, (6, 1), "cpu"),
        (BUILD, (7, 0), "cpu"),
        (["sm_80", "sm_90"], (12, 0), "cpu"),
        (["sm_80", "compute_90"], (12, 0), "cuda"),
        (["sm_90a", "compute_90a"], (10, 0), "cpu"),
        (["sm_100f"], (10, 3), "cuda"),
        (["gfx90a", "gfx1100"], (11, 0), "cuda"),
    ],
)
def test_a_card_is_chosen_only_if_the_build_has_kernels_for_it(machine, caplog, architectures, card, chosen):
    machine(architectures, card)
    assert choose_device() == torch.device(chosen)
    assert ("has no kernels" in caplog.text) == (chosen == "cpu")


def test_an_unsupported_card_gives_way_to_a_supported_one(machine):
    machine(BUILD, (6, 1), (8, 6))
    assert choose_device() == torch.device("cuda:1")


def test_naming_an_unsupported_card_is_an_error(machine):
    machine(BUILD, (8, 6), (6, 1))
    with pytest.raises(UserError, match=r"'cuda:1' cannot be used.*compute capability 6\.1"):
        choose_device("cuda:1")


def fitting(monkeypatch, free, cached=0, size=LARGE):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, 80 * GIB))
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: GIB)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: GIB + cached)
    return replies_that_fit(torch.device("cuda"), 16_384, **size)


def test_a_decoding_batch_follows_the_cards_free_memory(monkeypatch):
    few = fitting(monkeypatch, 2 * GIB)
    assert 1 < few < 2 * GIB / (4 * 4 * LARGE["vocabulary"])  # room for several copies of the probabilities
    assert fitting(monkeypatch, 8 * GIB) == pytest.approx(4 * few, abs=4)
    assert fitting(monkeypatch, GIB, cached=GIB) == few
    assert fitting(monkeypatch, 0) == 1
    assert fitting(monkeypatch, 70 * GIB, size=SMALL) == 16_384


def test_a_mac_is_sized_in_the_same_way_and_a_cpu_is_not(monkeypatch):
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: 5 * GIB)
    monkeypatch.setattr(torch.mps, "current_allocated_memory", lambda: 3 * GIB)
    assert replies_that_fit(torch.device("mps"), 16_384, **LARGE) == fitting(monkeypatch, 2 * GIB)
    assert replies_that_fit(torch.device("cpu"), 768, **LARGE) == 768
