import argparse
import json
import pickle
import subprocess
import sys

import pytest

from replykit.errors import ReplykitError
from replykit.readers.options import ReadOptions
from replykit.readers.sources import locate
from replykit_cli import convert
from replykit_cli.read_options import add_read_options

EXPORT = "chat_id,who,text\n1,Jo,你好\n1,note,SECRET\n"


def run(*arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+")
    add_read_options(parser)
    convert.run(parser.parse_args(map(str, arguments)))


def test_conversations_go_to_stdout_and_the_report_to_stderr(desk, capsys):
    run(desk.save("export.dat", EXPORT), "--format", "csv", "--column", "role=who", "--role", "jo=agent")
    output, report = capsys.readouterr()
    assert json.loads(output) == {"id": "1", "turns": [{"role": "agent", "text": "你好"}]}
    assert report == "Kept 1 conversation with 1 turn (agent: 1).\nDropped 1 message (private note: 1).\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--column who", "two names"),
        ("--column speaker=who", "`speaker` is not one of"),
        ("--encoding hex", "not a known text encoding"),
        ("--date-order dmy", "`dmy` is not one of"),
        ("--column role=who --role jo=drop", "no conversation is left"),
    ],
)
def test_a_mistake_is_named(desk, flags, cause):
    with pytest.raises(ReplykitError, match=cause):
        run(desk.save("export.csv", EXPORT), *flags.split())


def test_a_folder_keeps_its_splits_and_the_options(tmp_path):
    for name in ("train.csv", "val.jsonl.gz", "test.xlsx", "~$test.xlsx", ".hidden.csv", "README.md"):
        (tmp_path / name).touch()
    sources = locate(tmp_path, ReadOptions(sheet="May"))
    assert [(source.split, source.options.sheet) for source in sources] == [
        (split, "May") for split in ("test", "train", "dev")
    ]
    assert pickle.loads(pickle.dumps(sources)) == sources


def test_importing_sources_loads_no_heavy_library():
    heavy = "{'pandas', 'pyarrow', 'openpyxl', 'lxml', 'numpy'}"
    program = f"import sys, replykit.readers.sources; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
