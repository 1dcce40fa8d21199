"""The one exception that users are meant to meet, and the checks that raise it."""


class InputError(ValueError):
    """Something the user gave can't be used. The one-line message names the cause and the cure."""


def require_between(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting outside [low, high]; NaN is outside."""
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value:g}")
