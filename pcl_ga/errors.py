"""The one exception that users are meant to meet, and the checks that raise it."""

import difflib
from collections.abc import Collection, Iterable, Sequence


class InputError(ValueError):
    """Something the user gave can't be used. The one-line message names the cause and the cure.

    It names an option as Python does, in backquotes: `unit='mm'`, or `unit=` without a value.
    """


class EmptyCloud(InputError):
    """A cloud or frame without one reading. In a live loop it means that nothing is seen."""


def require_between(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting outside [low, high]; NaN is outside."""
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value:g}")


def require_step(every: int) -> None:
    if every < 1:
        raise InputError(f"`every=` must be 1 or more, not {every}")


def require_choice(what: str, typed: str | None, known: Collection[str]) -> None:
    """Refuse a name that is given and not known."""
    if typed is not None and typed not in known:
        raise InputError(f"unknown {what} {typed!r}{suggestion(str(typed), known)}")


def suggestion(typed: str, known: Iterable[str]) -> str:
    """The end of a message about a mistyped name."""
    names = list(known)
    if close := difflib.get_close_matches(typed.lower(), names, n=1):
        return f"; did you mean {close[0]!r}?"
    return f"; choose from {listed(names, limit=40)}"


def listed(names: Sequence[str], limit: int = 20, separator: str = ", ") -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + more


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
