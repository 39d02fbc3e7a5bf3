"""`replykit convert` against pandas reading the same CSV and writing it as JSON Lines.

python benchmarks/convert.py [--rows 1000000] [--shape grouped|mixed|tickets]
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

SHAPES = {
    "grouped": "each chat's rows together",
    "mixed": "the rows of a thousand chats interleaved",
    "tickets": "newest first, with HTML bodies and private notes",
}
TURNS = 10
WORDS = ("order", "refund", "the", "your", "thanks,", "please", "I'd", "check", "déjà", "shipped", "today")

# Each side starts its clock after its imports.
PANDAS = """
import sys, time, pandas
start = time.process_time()
pandas.read_csv(sys.argv[1]).to_json(sys.stdout, orient="records", lines=True)
print(time.process_time() - start, file=sys.stderr)
"""
REPLYKIT = """
import argparse, sys, time
from replykit_cli import convert, read_options
parser = argparse.ArgumentParser()
parser.add_argument("files", nargs="+")
read_options.add_read_options(parser)
start = time.process_time()
convert.run(parser.parse_args())
print(time.process_time() - start, file=sys.stderr)
"""


def write_export(path: Path, rows: int, shape: str) -> None:
    chance = random.Random(0)
    is_tickets = shape == "tickets"
    open_chats = 1000 if shape == "mixed" else 1
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        header = ["conversation_id", "timestamp", "role", "text", "customer_id", "membership"]
        writer.writerow(header + ["public"] * is_tickets)
        for row in reversed(range(rows)) if is_tickets else range(rows):
            block, place = divmod(row, open_chats * TURNS)
            turn, slot = divmod(place, open_chats)
            chat = block * open_chats + slot
            time = datetime(2026, 1, 1) + timedelta(seconds=7 * row)
            text = " ".join(chance.choices(WORDS, k=chance.randint(3, 20)))
            if is_tickets:
                text = f"<div><p>{text}</p><p>Best,<br><b>Sam</b></p></div>" if turn % 2 else f"<p>{text}</p>"
            role = ("customer", "agent")[turn % 2]
            cells = [f"c{chat}", f"{time.isoformat()}Z", role, text, f"u{chat // 2}", "gold"]
            writer.writerow(cells + [str(turn != 5)] * is_tickets)


def measure(program: str, export: Path) -> tuple[float, float]:
    """Seconds of CPU time and peak megabytes, in a process of its own."""
    with export.with_suffix(".jsonl").open("wb") as output:
        command = [sys.executable, "-c", program, str(export)]
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            log = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(log)
    return float(log.split()[-1]), usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--shape", choices=SHAPES, default="grouped")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "export.csv")
        write_export(export, args.rows, args.shape)
        print(f"{args.rows:,} rows, {export.stat().st_size / 1e6:.0f} MB, {SHAPES[args.shape]}")
        results = {"pandas": measure(PANDAS, export), "replykit": measure(REPLYKIT, export)}
    for name, (seconds, megabytes) in results.items():
        print(f"{name:9}{seconds:6.1f} s CPU {megabytes:6.0f} MB")
    print(f"ratio    {results['replykit'][0] / results['pandas'][0]:6.1f}")


if __name__ == "__main__":
    main()
