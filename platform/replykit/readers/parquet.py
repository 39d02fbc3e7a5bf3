"""Parquet, with a row for each message or for each chat."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from replykit.conversations.schema import Conversation
from replykit.readers.layout import Reading
from replykit.readers.message import Message
from replykit.readers.records import read_records
from replykit.readers.refusal import Refusal
from replykit.readers.stream import open_bytes


def read(path: Path, reading: Reading) -> Iterator[Message | Conversation]:
    with open_bytes(path) as stream:
        try:
            batches = pq.ParquetFile(stream).iter_batches(batch_size=1024)
            rows = (row for batch in batches for row in batch.to_pylist())
            yield from read_records(enumerate(rows, start=1), reading)
        except UnicodeDecodeError:
            raise Refusal("a binary column is not UTF-8 text") from None
        except pa.ArrowException, OSError:
            raise Refusal("not a Parquet file, or one that is damaged or cut short") from None
