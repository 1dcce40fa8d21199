"""Keywords that many functions share: typed, documented and checked in one place."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, cast

from pcl_ga.errors import suggestion


def accepts[Function: Callable[..., Any]](*groups: type) -> Callable[[Function], Function]:
    """For a function whose ** parameter unpacks these TypedDicts. It refuses other keywords, as
    Python does for named ones, and its docstring gains theirs."""

    def decorate(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        known = [one.name for one in parameters if one.kind != one.VAR_KEYWORD]
        known += [name for group in groups for name in group.__annotations__]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - known:
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                    f"{suggestion(name, known)}"
                )
            return function(*arguments, **keywords)

        checked.__doc__ = "\n\n".join(inspect.getdoc(part) or "" for part in (function, *groups))
        return cast(Function, checked)

    return decorate


def only[Keywords](group: type[Keywords], keywords: Mapping[str, Any]) -> Keywords:
    """Those of the keywords that belong to one TypedDict."""
    return cast(Keywords, {key: keywords[key] for key in group.__annotations__ if key in keywords})
