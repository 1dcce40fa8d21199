"""Keywords that many functions share: typed, documented and checked in one place."""

import inspect
from annotationlib import ForwardRef
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any, cast, get_args, is_typeddict

from pcl_ga.errors import suggestion


def accepts_options[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function whose ** parameter unpacks a TypedDict. It refuses other keywords, as Python
    does for named ones, and its docstring gains those of the TypedDict and its bases."""
    *named, rest = inspect.signature(function).parameters.values()
    unpacked = rest.annotation
    if isinstance(unpacked, str):  # its module postpones annotations
        unpacked = ForwardRef(unpacked, owner=function).evaluate()
    (group,) = get_args(unpacked)
    known = [*(one.name for one in named), *group.__annotations__]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - known:
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {name!r}"
                f"{suggestion(name, known)}"
            )
        return function(*arguments, **keywords)

    parts = (function, *_with_bases(group))
    checked.__doc__ = "\n\n".join(inspect.cleandoc(one.__doc__) for one in parts if one.__doc__)
    return cast(Function, checked)


def only[Keywords](group: type[Keywords], keywords: Mapping[str, Any]) -> Keywords:
    """Those of the keywords that belong to one TypedDict."""
    return cast(Keywords, {key: keywords[key] for key in group.__annotations__ if key in keywords})


def without(group: type, keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keywords.items() if key not in group.__annotations__}


def _with_bases(group: Any) -> Iterator[Any]:
    yield group
    for base in filter(is_typeddict, group.__orig_bases__):
        yield from _with_bases(base)
