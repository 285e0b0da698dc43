"""A stand-in for a CUDA card. Its tensors are in the host's memory, but say otherwise and keep a card's rules."""

import inspect
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

import latentgen
from latentgen.decoding.constraints import Constraints
from latentgen.decoding.search import STEPS_BETWEEN_LOOKS_ON_GPU

CARD = torch.device("cuda", 0)
_PACKAGE = str(Path(latentgen.__file__).parent)
_PROPERTIES = {"device": CARD, "is_cuda": True, "is_cpu": False}
_CUDA = {
    "device": nullcontext,
    "get_device_properties": lambda _: SimpleNamespace(total_memory=2**33),
    "get_rng_state": lambda _: None,
    "is_bf16_supported": lambda **_: False,
    "mem_get_info": lambda _: (2**33, 2**33),
    "memory_allocated": lambda _: 0,
    "memory_reserved": lambda _: 0,
    "set_rng_state": lambda *_: None,
}
# The host waits for these, since it needs a value or the size of the result.
_WAITS = set("item tolist __bool__ __int__ __float__ __index__ __contains__ is_nonzero equal allclose".split())
_WAITS |= set("nonzero argwhere masked_select unique unique_consecutive bincount".split())
_FROM_DATA = {"tensor", "as_tensor", "asarray", "new_tensor"}
_ANY_DEVICES = {"_has_compatible_shallow_copy_type", "__set__", "_parse_to", "view_as", "expand_as", "reshape_as"}
_NO_HOST_SCALARS = {"cat", "stack", "index_select", "gather", "searchsorted", "embedding"}


class StandIn(TorchFunctionMode):
    """Collects `faults`, which a card would refuse, and `trips`, for which the host would wait. Each names its line."""

    def __init__(self):
        super().__init__()
        self.faults, self.trips = set(), []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name == "__get__" and function.__self__.__name__ in _PROPERTIES and _on_card(args[0]):
            return _PROPERTIES[function.__self__.__name__]
        if name in _ANY_DEVICES:
            return function(*args, **kwargs)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, args, kwargs)
        tensors = _tensors([args, *kwargs.values()])
        to_card = from_card = any(map(_on_card, tensors))
        if kwargs.get("device") is not None:
            to_card = torch.device(kwargs["device"]).type == CARD.type
            kwargs = kwargs | {"device": "cpu"} if to_card else kwargs
        if name in _FROM_DATA:
            data = args[name == "new_tensor"]
            if to_card != (isinstance(data, Tensor) and _on_card(data)):
                self._trip(name)
                return _place(function(*args, **kwargs).clone(), to_card)
        elif from_card:
            self._check(name, args, kwargs, tensors)
        result = function(*args, **kwargs)
        if to_card:
            for tensor in _tensors([result]):
                if not any(tensor is each for each in tensors):
                    _place(tensor, True)
        return result

    def _move(self, name, args, kwargs):
        tensor, device, dtype = args[0], {"cpu": "cpu", "cuda": CARD}.get(name), kwargs.get("dtype")
        for each in (*args[1:], kwargs.get("device")):
            if isinstance(each, Tensor):
                device, dtype = CARD if _on_card(each) else each.device, each.dtype
            elif isinstance(each, torch.dtype):
                dtype = each
            elif isinstance(each, str | torch.device):
                device = each
        to_card = _on_card(tensor) if device is None else torch.device(device).type == CARD.type
        if crosses := to_card != _on_card(tensor):
            self._trip(name)
        moved = tensor.to(None if to_card else device, dtype, copy=crosses or kwargs.get("copy", False))
        return _place(moved, to_card)

    def _check(self, name, args, kwargs, tensors):
        """Of an operation with at least one tensor on the card."""
        on_host = [tensor for tensor in tensors if not _on_card(tensor)]
        if name in ("__getitem__", "__setitem__"):
            self._check_index(name, *args)
        elif name == "copy_":
            if on_host:
                self._trip(name)
        elif name in ("numpy", "__array__"):
            self._fault(name)
        elif on_host:
            in_place = name.startswith("__i") or (name.endswith("_") and not name.endswith("__"))
            if any(map(Tensor.dim, on_host)) or name in _NO_HOST_SCALARS or (in_place and on_host[0] is args[0]):
                self._fault(name)
        repeats = name == "repeat_interleave" and len(tensors) > 1 and "output_size" not in kwargs
        if name in _WAITS or repeats or (name == "where" and len(args) + len(kwargs) == 1):
            self._trip(name)

    def _check_index(self, name, tensor, index, value=None):
        parts = index if isinstance(index, tuple) else (index,)
        parts = [end for part in parts for end in ((part.start, part.stop) if isinstance(part, slice) else (part,))]
        arrays = [part for part in parts if hasattr(part, "__len__")]
        on_card = [part for part in arrays if isinstance(part, Tensor) and _on_card(part)]
        crosses = isinstance(value, Tensor) and _on_card(value) != _on_card(tensor)
        if (not _on_card(tensor) and any(map(Tensor.dim, on_card))) or (crosses and arrays and value.dim()):
            self._fault(name)
        is_number = value is not None and not isinstance(value, Tensor)
        if is_number and len(arrays) == len(on_card) == 1 and on_card[0].dtype == torch.bool:
            return  # torch does this by `masked_fill_`
        is_read = any(part.dtype == torch.bool or not part.dim() for part in on_card)
        if is_read or crosses or len(on_card) < len(arrays) or (is_number and arrays):
            self._trip(name)

    def _fault(self, name):
        self.faults.add(f"{_caller()}: {name}")

    def _trip(self, name):
        self.trips.append(f"{_caller()}: {name}")


@contextmanager
def stand_in():
    """Within this, the device `cuda` can be used. It fails at the end if a tensor was on the wrong device."""
    with patch.multiple(torch.cuda, **_CUDA), StandIn() as card:
        yield card
    assert not card.faults, f"Tensors on the wrong device: {sorted(card.faults)}"


@contextmanager
def trips_by_token(card):
    """Gives a list of the trips from each token of a search to the next.

    It leaves out the steps where the search looks for finished replies, and the first few, where a beam still spreads.
    """
    found, rows, advance = [], [0], Constraints.advance

    def counting(self, beams, *arguments):
        if (beams.history.shape[1] - 1) % STEPS_BETWEEN_LOOKS_ON_GPU and len(beams.request) <= rows[-1]:
            found.append(card.trips.copy())
        rows.append(len(beams.request))
        card.trips.clear()
        return advance(self, beams, *arguments)

    with patch.object(Constraints, "advance", counting):
        yield found


def _storage(tensor):
    """It bears the mark, so that views and parameters share that."""
    return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def _on_card(tensor):
    return getattr(_storage(tensor), "on_card", False)


def _place(tensor, on_card):
    _storage(tensor).on_card = on_card
    return tensor


def _tensors(values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += _tensors(value)
    return found


def _caller():
    """The innermost line outside torch and this file, and then the innermost of latentgen's."""
    frame, lines = inspect.currentframe(), []
    while frame := frame.f_back:
        path = frame.f_code.co_filename
        if path.startswith(_PACKAGE) or not (lines or path == __file__ or path.startswith(torch.__path__[0])):
            lines.append(f"{Path(path).name}:{frame.f_lineno}")
        if path.startswith(_PACKAGE):
            break
    return " from ".join(lines)
