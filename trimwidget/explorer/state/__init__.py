"""The explorer's state and the scheduling of fits. No widget is defined here."""

from .state import State

__all__ = ["State"]
