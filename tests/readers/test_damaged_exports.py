"""Whatever a file holds, it is read or refused in one line."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from test_help_desks import COMMENTS, MESSAGES
from test_table_exports import CLEAN, FORMS

from replykit.errors import ReplykitError

SAMPLES = {
    "a.csv": CLEAN.encode(),
    "a.txt": FORMS["unicode.txt"],
    "a.xlsx": FORMS["book.xlsx"],
    "a.parquet": FORMS["rows.parquet"],
    "a.csv.gz": FORMS["zipped.csv.gz"],
    "a.json": json.dumps([{"id": 1, "requester_id": 10, "comments": COMMENTS}], indent=1).encode(),
    "a.jsonl": json.dumps({"payload": MESSAGES}).encode(),
}


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(SAMPLES)), st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_file_gives_no_traceback(desk, name, place, lost, added):
    content = SAMPLES[name]
    start = int(place * len(content))
    try:
        chats = desk.read(name, content[:start] + added + content[start + lost :])
    except ReplykitError as error:
        assert str(error).startswith(str(desk.folder / name))
        assert "\n" not in str(error)
    else:
        assert len(chats) == desk.report.conversations
