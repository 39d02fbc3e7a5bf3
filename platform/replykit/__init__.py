"""replykit suggests replies for the next turn of a chat. docs/usage.md shows the API."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from replykit.conversations.schema import Answer, Query
    from replykit.errors import ReplykitError
    from replykit.suggesting.shelf import load
    from replykit.suggesting.suggester import Suggester

__all__ = ["Answer", "Query", "ReplykitError", "Suggester", "load"]
_HOMES = {
    "Answer": "conversations.schema",
    "Query": "conversations.schema",
    "ReplykitError": "errors",
    "Suggester": "suggesting.suggester",
    "load": "suggesting.shelf",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the models need nothing but torch and the command starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'replykit' has no attribute {name!r}")
    return resolve_name(f"replykit.{_HOMES[name]}:{name}")
