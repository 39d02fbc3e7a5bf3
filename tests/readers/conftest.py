import json

import pytest

from replykit.errors import ReplykitError
from replykit.readers.options import ReadOptions
from replykit.readers.report import Report
from replykit.readers.sources import locate


class Desk:
    """Saves an export and reads it back."""

    def __init__(self, folder):
        self.folder = folder
        self.report = Report()

    def save(self, name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1) if name.endswith(".json") else _json_lines(content)
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name, content, **options):
        self.report = Report()
        (source,) = locate(self.save(name, content), ReadOptions(**options))
        return list(source.conversations(self.report))

    def said(self, name, content, **options):
        chats = self.read(name, content, **options)
        return {chat.id: [f"{turn.role}: {turn.text}" for turn in chat.turns] for chat in chats}

    def refusal(self, name, content, **options):
        with pytest.raises(ReplykitError) as caught:
            self.read(name, content, **options)
        message = str(caught.value)
        assert message.startswith(str(self.folder / name))
        assert "\n" not in message
        assert "SECRET" not in message
        return message.removeprefix(str(self.folder / name))


def _json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk(tmp_path_factory.mktemp("exports"))
