"""How a version's chats are redacted, so that its feedback keeps the team's own values as its training did."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from replykit.errors import ReplykitError
from replykit.privacy.lexicon import Lexicon
from replykit.privacy.redaction import Public
from replykit.privacy.settings import PrivacySettings
from replykit.registry.bundle import Bundle
from replykit.registry.versions import resolve
from replykit.workspace import Workspace


class Rules(NamedTuple):
    settings: PrivacySettings = PrivacySettings()
    public: Public = frozenset()


@lru_cache(maxsize=64)
def rules_of(workspace: Workspace, model: str, version: str) -> Rules:
    """Feedback is redacted even where training was not. A version that is gone or damaged keeps no value."""
    try:
        bundle = Bundle.open(workspace.root / resolve(workspace, f"{model}:{version}").bundle)
        return Rules(replace(bundle.settings.privacy, redact=True), Lexicon.load(bundle.folder).values)
    except ReplykitError, OSError:
        return Rules()
