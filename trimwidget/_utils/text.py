"""Counts and lists of names, for messages and captions."""

from collections.abc import Iterable


def format_count(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def list_names(names: Iterable[str], max_count: int = 30) -> str:
    """The first names, separated by commas, and the number of the others."""
    names = list(names)
    rest = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + rest


def format_names(names: Iterable[str]) -> str:
    """Quoted names, for an error message."""
    return list_names(map(repr, names), 12)
