"""Python values as strict JSON. A type that JSON lacks becomes {tag: content}."""

import datetime
import math
import uuid
import warnings
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class _Codec(NamedTuple):
    types: Any
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def encode_value(value: Any) -> Any:
    """The JSON form of `value`. An object of an unknown type becomes its text, with a warning."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Series([value]).iloc[0]
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, list):
        return _encode_items(value)
    for tag, codec in _CODECS.items():
        if isinstance(value, codec.types):
            return {tag: codec.encode(value)}
    warnings.warn(f"Values of type {type(value).__name__} are saved as text.", stacklevel=1)
    return str(value)


def decode_value(encoded: Any) -> Any:
    """The inverse of `encode_value`."""
    if isinstance(encoded, list):
        return [decode_value(item) for item in encoded]
    if isinstance(encoded, dict):
        [(tag, content)] = encoded.items()
        return _CODECS[tag].decode(decode_value(content))
    return encoded


def _encode_items(items: Any) -> list[Any]:
    return [encode_value(item) for item in items]


def _format_iso(value: Any) -> str:
    return str(value.isoformat())


# A subclass precedes its base class.
_CODECS = {
    "float": _Codec(float, repr, float),
    "na": _Codec(type(pd.NA), lambda _: None, lambda _: pd.NA),
    "nat": _Codec(type(pd.NaT), lambda _: None, lambda _: pd.NaT),
    "timestamp": _Codec(pd.Timestamp, _format_iso, pd.Timestamp),
    "datetime": _Codec(datetime.datetime, _format_iso, datetime.datetime.fromisoformat),
    "date": _Codec(datetime.date, _format_iso, datetime.date.fromisoformat),
    "time": _Codec(datetime.time, _format_iso, datetime.time.fromisoformat),
    "duration": _Codec(pd.Timedelta, str, pd.Timedelta),
    "timedelta": _Codec(
        datetime.timedelta,
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    "period": _Codec(
        pd.Period,
        lambda value: [value.ordinal, value.freqstr],
        lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    ),
    "interval": _Codec(
        pd.Interval,
        lambda value: _encode_items([value.left, value.right, value.closed]),
        lambda parts: pd.Interval(*parts),
    ),
    "decimal": _Codec(Decimal, str, Decimal),
    "complex": _Codec(complex, repr, complex),
    "uuid": _Codec(uuid.UUID, str, uuid.UUID),
    "bytes": _Codec(bytes, bytes.hex, bytes.fromhex),
    "tuple": _Codec(tuple, _encode_items, tuple),
    "set": _Codec(set, _encode_items, set),
    "dict": _Codec(Mapping, lambda value: [*map(_encode_items, value.items())], dict),
}
