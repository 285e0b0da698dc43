"""A digest of a callable's code and parameters, which is the same in every process that defines it alike."""

import argparse
import dataclasses
import datetime
import dis
import enum
import hashlib
import inspect
import numbers
import operator
import re
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

# Their `repr` says all that there is to say.
_PLAIN: tuple[type, ...] = (type(None), str, bytes, numbers.Number, np.generic, range, slice, enum.Enum, PurePath)
_PLAIN += (datetime.date, datetime.timedelta, operator.attrgetter, operator.itemgetter)
_RECORDS = (SimpleNamespace, argparse.Namespace, BaseModel)
_DEEPEST = 40


def fingerprint(function: object) -> str:
    """Covers the code, defaults, closure, bound arguments and attributes, and the globals that the user's code reads.

    What it reaches in an installed library counts by name alone: a client or a logger differs in every process.
    """
    return _Hasher().digest(function, depth=0, by_state=True)[:12]


class _Hasher:
    def __init__(self) -> None:
        self.seen: dict[int, tuple[object, str]] = {}  # holds each object, so that its id is not used again

    def digest(self, value: Any, depth: int, by_state: bool = False) -> str:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self.seen and depth < _DEEPEST:
            self.seen[id(value)] = value, "cycle"
            parts = [type(value).__qualname__, *self._parts(value, depth + 1, by_state)]
            self.seen[id(value)] = value, hashlib.sha256(repr(parts).encode()).hexdigest()
        return self.seen.get(id(value), (None, "deep"))[1]

    def _parts(self, value: Any, depth: int, by_state: bool) -> list[str]:
        digest = partial(self.digest, depth=depth)
        match value:
            case Mapping():  # the order of its keys may come from a set, which differs between processes
                items = sorted(((digest(key), item) for key, item in value.items()), key=operator.itemgetter(0))
                return [key + digest(item) for key, item in items]
            case Set():
                return sorted(map(digest, value))
            case list() | tuple() | deque():
                return list(map(digest, value))
            case torch.Tensor() if value.layout == torch.strided and not value.is_meta:
                return [digest(value.detach().cpu().float().numpy())]
            case np.ndarray():
                content = (
                    digest(value.tolist()) if value.dtype.hasobject else hashlib.sha256(value.tobytes()).hexdigest()
                )
                return [repr(value.shape), content]
            case re.Pattern():
                return [digest((value.pattern, value.flags))]
            case ModuleType():
                return [value.__name__]
            case CodeType():
                return [digest((value.co_code, value.co_consts, value.co_names))]
            case FunctionType():
                return list(map(digest, _function_parts(value)))
            case MethodType():
                return [digest(value.__func__), digest(value.__self__, by_state=by_state)]
            case partial():
                return [digest(value.func, by_state=by_state), digest(value.args), digest(value.keywords)]
            case staticmethod() | classmethod():
                return [digest(value.__func__)]
            case property():
                return [digest(value.fget)]
            case type():
                return [value.__qualname__, *(digest(_members(base)) for base in value.__mro__ if _is_users(base))]
        if inspect.isbuiltin(value):
            return [value.__qualname__, digest(value.__self__)]
        if wrapped := inspect.getattr_static(value, "__wrapped__", None):  # such as by functools.cache
            return [digest(wrapped), digest(_state(value)) if _is_users(type(value)) else ""]
        if by_state or _is_users(type(value)) or isinstance(value, _RECORDS) or dataclasses.is_dataclass(value):
            return [digest(type(value)), digest(_state(value))]
        return []


def _function_parts(function: FunctionType) -> Iterator[object]:
    yield from (function.__defaults__, function.__kwdefaults__, vars(function))
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            yield cell.cell_contents
    if _is_users(function):
        yield function.__code__
        yield {
            name: function.__globals__[name]
            for name in _globals_read(function.__code__)
            if name in function.__globals__
        }
    else:
        yield function.__code__ if function.__name__ == "<lambda>" else function.__qualname__


def _globals_read(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)


def _members(kind: type) -> dict[str, object]:
    """A class's methods and constants, without what Python and libraries record on it."""
    return {name: member for name, member in vars(kind).items() if name == "__call__" or not name.startswith("__")}


def _state(value: object) -> dict[str, object]:
    slots = [
        name
        for kind in type(value).__mro__
        for name, member in vars(kind).items()
        if inspect.ismemberdescriptor(member)
    ]
    return {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})


def _is_users(defined: type | FunctionType) -> bool:
    """Whether it comes from a script or a notebook, and not from Python, latentgen or an installed package."""
    module = defined.__globals__.get("__name__") if isinstance(defined, FunctionType) else defined.__module__
    package = str(module).partition(".")[0]
    if package == "latentgen" or package in sys.stdlib_module_names:
        return False
    file = PurePath(getattr(sys.modules.get(str(module)), "__file__", None) or "")
    return not {"site-packages", "dist-packages"} & set(file.parts)
