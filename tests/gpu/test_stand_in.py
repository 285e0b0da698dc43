"""The stand-in refuses what a card refuses, and sees each trip to the host."""

import numpy as np
import pytest
import torch

from tests.gpu.stand_in import CARD, stand_in

# Each takes a tensor on the card and one on the host, both [0, 1, 2].
FAULTS = {
    "sum": lambda card, host: card + host,
    "factory": lambda card, host: card * torch.arange(3),
    "from numpy": lambda card, host: card * torch.from_numpy(np.ones(3)),
    "joined": lambda card, host: torch.cat([card[1:], host]),
    "stacked scalars": lambda card, host: torch.stack([card.sum(), host.sum()]),
    "gathered": lambda card, host: card.gather(0, index=host),
    "indexed from the card": lambda card, host: host[card],
    "assigned by index": lambda card, host: card.__setitem__(card.clone(), host),
    "into a host scalar": lambda card, host: host.sum().add_(card.sum()),
    "numpy": lambda card, host: card.numpy(),
    "array": lambda card, host: np.asarray(card),
    "module": lambda card, host: torch.nn.Embedding(3, 2)(card),
    "moved module": lambda card, host: torch.nn.Embedding(3, 2).to(CARD)(host),
}
TRIPS = {
    "item": lambda card, host: card[0].item(),
    "tolist": lambda card, host: card.tolist(),
    "cpu": lambda card, host: card.cpu() + host,
    "bool": lambda card, host: bool(card.any()),
    "int": lambda card, host: int(card.max()),
    "nonzero": lambda card, host: card.nonzero(),
    "mask": lambda card, host: card[card > 0],
    "slice": lambda card, host: card[: card[1]],
    "list index": lambda card, host: card[[0, 1]],
    "host index": lambda card, host: card[host],
    "to": lambda card, host: host.to(card.device) + card,
    "copy": lambda card, host: card.copy_(host),
    "tensor": lambda card, host: torch.tensor([1], device=card.device) + card,
    "new tensor": lambda card, host: card.new_tensor([1]) + card,
}
NEITHER = {
    "factories": lambda card, host: torch.arange(3, device=card.device) + torch.zeros_like(card) + card.new_ones(3),
    "host scalar": lambda card, host: card * host.sum(),
    "index": lambda card, host: card[card].float()[1:, None].to(card.device),
    "filled": lambda card, host: card.__setitem__(card > 0, 1),
    "host alone": lambda card, host: host[host > 0].tolist(),
}


def trips_of(operation):
    with stand_in() as card:
        operation(torch.arange(3, device=CARD), torch.arange(3))
    return card.trips


@pytest.mark.parametrize("name", FAULTS)
def test_a_tensor_on_the_wrong_device_fails(name):
    with pytest.raises(AssertionError, match=r"wrong device.*test_stand_in\.py"):
        trips_of(FAULTS[name])


@pytest.mark.parametrize("name", TRIPS | NEITHER)
def test_trips_are_counted(name):
    assert len(trips_of((TRIPS | NEITHER)[name])) == (name in TRIPS)
