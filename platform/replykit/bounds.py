"""Limits on a setting, written beside its default and checked when a recipe is read."""

from dataclasses import field


def bounded[T](default: T, **bounds: float) -> T:
    """`bounds` are pydantic's: `ge`, `gt`, `le` and `lt`."""
    return field(default=default, metadata=bounds)
