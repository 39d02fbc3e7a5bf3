"""Following the registry without holding up a query: a new version is loaded aside, and takes over when it answers."""

import time
from dataclasses import replace

from replykit.conversations.schema import Query, Turn
from replykit.errors import ReplykitError
from replykit.registry.versions import FILE, Versions
from replykit.suggesting.routing import Router
from replykit.suggesting.shelf import Shelf
from replykit.workspace import Workspace

TRIAL = Query(turns=[Turn(role="customer", text="Hello")])
_RETRY_SECONDS = 10


class Live:
    def __init__(self, workspace: Workspace) -> None:
        self.shelf = Shelf(workspace)
        self.router = Router(Versions(), self.shelf.suggester)
        self.followed = Versions()  # as the registry has them; the router's leave out what cannot be loaded
        self.problems: dict[str, str] = {}  # by label
        self._workspace = workspace
        self._seen: tuple[int, ...] = ()
        self._retry_at = 0.0
        self._proven: set[str] = set()

    def refresh(self) -> None:
        """For one thread to call, often."""
        try:
            found = (self._workspace.root / FILE).stat()
            state = (found.st_ino, found.st_mtime_ns, found.st_size)
            if state != self._seen or (self.problems and time.monotonic() > self._retry_at):
                self._follow(Versions.read(self._workspace))
                self._seen, self._retry_at = state, time.monotonic() + _RETRY_SECONDS
        except (OSError, ReplykitError) as error:
            self.problems = self.problems | {FILE: str(error)}
        self.shelf.keep(self.router.versions)

    def _follow(self, wanted: Versions) -> None:
        registered = {version.label for version in wanted.registered}
        held = self.router.versions.lines()
        problems: dict[str, str] = {}

        def answers(label: str) -> bool:
            try:
                if label not in self._proven and label not in problems:
                    suggester = self.shelf.suggester(wanted.find(label))
                    suggester.suggest(TRIAL)
                    suggester.warm()
                    self._proven.add(label)
            except Exception as error:  # damage can surface as any error
                problems[label] = str(error).partition("\n")[0] or type(error).__name__
            return label in self._proven

        lines = {}
        for issue, line in wanted.lines().items():
            choices = [line[-1], *held.get(issue, []), *reversed(line)]
            if label := next((label for label in choices if label in registered and answers(label)), None):
                lines[issue] = [label]
        test = wanted.test if wanted.test and answers(wanted.test.a) and answers(wanted.test.b) else None
        usable = replace(wanted, champions=lines.pop("", []), issue_champions=lines, test=test)
        self.router = Router(usable, self.shelf.suggester)
        self.shelf.keep(usable)
        self._proven = usable.live()
        self.problems, self.followed = problems, wanted
