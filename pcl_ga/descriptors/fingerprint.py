"""A hash of a function's code and of the values that it reads, to tell when it has changed.

joblib's hash and cloudpickle know an imported function by its name alone, and so miss an edit.
"""

import hashlib
import inspect
import sysconfig
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

MAX_DEPTH = 12
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def fingerprint_of(function: Any) -> bytes:
    hashed = hashlib.sha256()
    for part in _parts(function, {}, 0):
        hashed.update(part if isinstance(part, bytes) else part.encode(errors="replace"))
    return hashed.digest()


def _parts(thing: Any, seen: dict[int, Any], depth: int) -> Iterator[str | bytes]:
    yield type(thing).__name__
    if isinstance(thing, str | bytes | int | float | Path | np.generic | None):
        yield repr(thing)
    elif isinstance(thing, np.ndarray) and thing.dtype != object:
        yield thing.tobytes()
    elif id(thing) not in seen and depth < MAX_DEPTH:
        seen[id(thing)] = thing  # held, so that no other takes its id
        for member in _members(thing):
            yield from _parts(member, seen, depth + 1)


def _members(thing: Any) -> list[Any]:
    """What decides a thing's behaviour. Installed libraries count by name and version alone."""
    match thing:
        case CodeType():
            return [thing.co_code, thing.co_names, *thing.co_consts]
        case partial():
            return [thing.func, thing.args, thing.keywords]
        case MethodType():
            return [thing.__func__, thing.__self__]
        case dict():
            return [part for item in thing.items() for part in item]
        case list() | tuple():
            return list(thing)
        case set() | frozenset():
            return sorted(map(repr, thing))
        case ModuleType():
            source = Path(thing.__file__ or "").read_bytes() if _is_own(thing) else None
            return [thing.__name__, str(vars(thing).get("__version__")), source]
        case FunctionType() if _is_own(inspect.getmodule(thing), or_unknown=True):
            read = [thing.__globals__.get(name) for name in _names_in(thing.__code__)]
            enclosed = inspect.getclosurevars(thing).nonlocals
            return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, enclosed, *read]
        case type() if _is_own(inspect.getmodule(thing), or_unknown=True):
            return [
                *thing.__bases__,
                *(one for one in vars(thing).values() if inspect.isfunction(one)),
            ]
        case FunctionType() | type():
            return [thing.__qualname__, getattr(thing, "__wrapped__", None)]
    is_own = _is_own(inspect.getmodule(type(thing)), or_unknown=True)
    state = getattr(thing, "__dict__", None) if is_own else getattr(thing, "__wrapped__", None)
    return [type(thing), state]


def _names_in(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for one in inner for name in _names_in(one))]


def _is_own(module: ModuleType | None, *, or_unknown: bool = False) -> bool:
    """Whether it is the user's code, which may change without a new version."""
    if module is None or module.__name__ == "__main__":
        return or_unknown
    file = vars(module).get("__file__")
    is_ours = module.__name__.partition(".")[0] == "pcl_ga"
    return bool(file) and not is_ours and not str(file).startswith(_INSTALLED)
