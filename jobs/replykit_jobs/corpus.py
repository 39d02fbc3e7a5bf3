"""The user's data, checked from end to end before any cluster starts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from replykit.conversations.sample import sample_conversations
from replykit.conversations.schema import Conversation
from replykit.errors import ReplykitError
from replykit.privacy.erased import Erased
from replykit.privacy.redaction import customer_digest
from replykit.readers.options import ReadOptions
from replykit.readers.report import Report
from replykit.readers.sources import Source, locate
from replykit.text.words import words
from replykit.workspace import Workspace
from replykit_jobs.cache import digest

SAMPLE = Path("sample", "synthetic.jsonl")  # in the workspace


@dataclass(frozen=True)
class Corpus:
    sources: list[Source]
    key: str  # depends on what the files hold, not on where they are
    erased: Erased = field(default_factory=Erased)  # those of its customers who are left out

    @classmethod
    def check(
        cls, data: str | Path, role: str, options: ReadOptions, report: Report, workspace: Workspace | None = None
    ) -> Corpus:
        """The customers who were erased from `workspace` are left out."""
        erased = Erased.read(workspace) if workspace else Erased()
        left_out: set[str] = set()
        sources = locate(data, options)
        roles: Counter[str] = Counter()
        for source in sources:
            chats = 0
            for conversation in source.conversations(report):
                chats += 1
                if erased.holds(conversation.customer_id):
                    left_out.add(customer_digest(conversation.customer_id or ""))
                elif source.split in (None, "train"):
                    roles.update(turn.role for turn in conversation.turns if roles[turn.role] or words(turn.text))
            if not chats:
                raise ReplykitError(f"{source.path}: holds no conversations.")
        if not roles[role]:
            found = ", ".join(name[:30] for name, _ in roles.most_common(8)) or "none"
            raise ReplykitError(
                f"{data}: no turn to learn from has the role {role!r}. The roles there are: {found}. "
                "Choose one with --reply-role."
            )
        files = [(source.digest(), source.split) for source in sources]
        return cls(sources, digest(options, *files, *sorted(left_out)), Erased(frozenset(left_out)))

    def numbered(self, file: int) -> Iterator[tuple[int, Conversation]]:
        """One file's conversations, less the erased customers', each with its number there."""
        found = enumerate(self.sources[file].conversations())
        return ((number, one) for number, one in found if not self.erased.holds(one.customer_id))

    def conversations(self) -> Iterator[Conversation]:
        return (one for file in range(len(self.sources)) for _, one in self.numbered(file))

    def pick(self, places: Iterable[tuple[int, int]]) -> list[Conversation]:
        """Conversations as they came in, each by the number of its file and its own number there."""
        wanted = set(places)
        return [
            conversation
            for file in sorted({file for file, _ in wanted})
            for number, conversation in self.numbered(file)
            if (file, number) in wanted
        ]


def write_sample(workspace: Workspace) -> Path:
    path = workspace.folder(SAMPLE.parent.name) / SAMPLE.name
    erased = Erased.read(workspace)
    kept = (conversation for conversation in sample_conversations() if not erased.holds(conversation.customer_id))
    lines = (conversation.model_dump_json(exclude_none=True) for conversation in kept)
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
