"""The held-out chats that every model of a comparison answers."""

import random
from dataclasses import dataclass
from pathlib import Path

from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError
from replykit.evaluation.exhibits import Screen, pick_exhibits
from replykit.evaluation.replay import Due, replies_due
from replykit.privacy.lexicon import Lexicon
from replykit_jobs.cache import digest
from replykit_jobs.prepare import Prepared
from replykit_jobs.stages import Stages


@dataclass(frozen=True)
class Exam:
    key: str
    role: str
    split: str
    conversations: list[Conversation]
    turns: list[Due]
    exhibits: list[int]  # the turns that the report shows
    screen: Screen
    prepared: Prepared
    shards: Path

    @classmethod
    def set(cls, stages: Stages, split: str, max_chats: int) -> Exam:
        """Data that was given with no test split is judged on dev."""
        shards, role = stages.prepared(), stages.role
        prepared = Prepared.read(shards)
        split = split if prepared.held_out[split] else "dev"
        places = sorted(prepared.held_out[split])
        conversations = stages.corpus.pick(random.Random(0).sample(places, min(max_chats, len(places))))
        turns = replies_due(conversations, role)
        if not turns:
            raise ReplykitError(
                "No reply is held out to compare models on. That takes chats of at least 10 customers and "
                "`split.held_out` above 0, or a folder with train and test files."
            )
        lexicon = stages.lexicon()
        screen = Screen(Lexicon.load(lexicon), stages.settings.privacy)
        key = digest(lexicon.name, split, len(conversations))
        exhibits = pick_exhibits(turns, role, screen) if stages.settings.privacy.redact else []
        return cls(key, role, split, conversations, turns, exhibits, screen, prepared, shards)
