"""What mixreport raises and warns with."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data or the request is at fault; the message names the cause and the cure."""


class SetupError(RuntimeError):
    """A program that mixreport needs (R, pango) is missing or broken."""


class MixreportWarning(UserWarning):
    """A result carries a finding that the caller should read."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of an "unknown name" message: the nearest name, or else the first few."""
    names = list(known)
    by_fold = {other.casefold(): other for other in names}
    if "," in name and all(part.strip().casefold() in by_fold for part in name.split(",")):
        return "Give them one by one: repeat the flag, or use a list."
    nearest = difflib.get_close_matches(name.casefold(), by_fold, n=1)
    if nearest:
        return f"Did you mean {by_fold[nearest[0]]!r}?"
    return f"Choose from: {listing(names)}." if names else "It has none at all."


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quoted names, cut short after `most`."""
    shown = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
