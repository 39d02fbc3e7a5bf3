"""The first stage: Ray Data redacts the conversations, splits them and writes shards."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import ray.data

from replykit.conversations.schema import Conversation
from replykit.conversations.splits import SplitKey, assign_splits
from replykit.privacy.customers import Customers
from replykit.privacy.public_values import Sighting, learn_public_values
from replykit.privacy.redaction import redact_conversation, survey
from replykit.settings import Settings
from replykit_jobs.cluster import is_private
from replykit_jobs.corpus import Corpus
from replykit_jobs.nodes import on_this_node
from replykit_jobs.shards import CHATS_PER_BLOCK, write_shards
from replykit_jobs.store import Store

Row = dict[str, Any]
_FILE = "prepared.json"
_SHARDED = {1: "train", 2: "dev"}
_KEY_COLUMNS = ["file", "number", "id", "customer", "fingerprint", "started", "replies", "sightings"]


@dataclass(frozen=True)
class Prepared:
    chats: dict[str, int]
    replies: dict[str, int]
    held_out: dict[str, list[tuple[int, int]]]  # where each dev and test chat is in the user's files

    @classmethod
    def read(cls, folder: Path) -> Prepared:
        saved = json.loads((folder / _FILE).read_text("utf-8"))
        held_out = {split: [(file, at) for file, at in places] for split, places in saved["held_out"].items()}
        return cls(saved["chats"], saved["replies"], held_out)


def prepare(corpus: Corpus, role: str, settings: Settings, folder: Path, store: Store) -> None:
    def read(row: Row) -> Iterator[Row]:
        for number, conversation in corpus.numbered(row["id"]):
            yield {"file": row["id"], "number": number, "raw": conversation.model_dump_json(exclude_none=True)}

    def redact(row: Row) -> Row:
        conversation = Conversation.model_validate_json(row.pop("raw"))
        chat, sightings = survey(conversation, role, settings.privacy)
        started = next((turn.time.timestamp() for turn in conversation.turns if turn.time), 0.0)
        keys = {"id": chat.id, "customer": chat.customer, "fingerprint": chat.fingerprint, "started": started}
        replies = len(list(chat.reply_positions(role)))
        return row | keys | {"chat": chat.to_json(), "replies": replies, "sightings": json.dumps(sightings)}

    numbers = [{"id": file} for file in range(len(corpus.sources))]
    files = ray.data.from_items(numbers, override_num_blocks=len(numbers))
    reading: dict[str, Any] = {}
    if not is_private() and any(isinstance(source.path, Path) for source in corpus.sources):
        # Other nodes may not see the files, and the driver's may offer no CPU.
        reading = {"scheduling_strategy": on_this_node(), "num_cpus": 0, "compute": ray.data.TaskPoolStrategy(size=4)}
    conversations = files.flat_map(read, **reading).repartition(target_num_rows_per_block=CHATS_PER_BLOCK)
    chats = conversations.map(redact).materialize()
    keys, given = chats.select_columns(_KEY_COLUMNS).to_arrow_refs(), [source.split for source in corpus.sources]
    split_of, public = ray.get(_divide.remote(keys, given, settings, folder, store))

    def redact_again(row: Row) -> Row:
        conversation = Conversation.model_validate_json(row.pop("raw"))
        return row | {"chat": redact_conversation(conversation, settings.privacy, public).to_json()}

    def label(row: Row) -> Iterator[Row]:
        if split := _SHARDED.get(split_of[row["file"]][row["number"]]):
            yield {"chat": row["chat"], "split": split}

    write_shards((conversations.map(redact_again) if public else chats).flat_map(label), folder, store)


@ray.remote
def _divide(
    blocks: list[Any], given: list[str | None], settings: Settings, folder: Path, store: Store
) -> tuple[list[bytearray], frozenset[str]]:
    """For each file, a byte of `_SHARDED` for each chat, which is all that the driver holds. And the public values."""
    everything = [row for block in blocks for row in ray.get(block).to_pylist()]
    rows = [row for row in everything if row["replies"]]  # a chat with no reply can neither teach nor judge
    keys = [
        SplitKey(row["id"], row["customer"], row["fingerprint"], row["started"], given[row["file"]]) for row in rows
    ]
    splits = assign_splits(keys, settings.split)
    sizes = {row["file"]: row["number"] + 1 for row in everything}
    split_of = [bytearray(sizes.get(file, 0)) for file in range(len(given))]
    codes = {split: code for code, split in _SHARDED.items()}
    replies: Counter[str] = Counter()
    held_out: dict[str, list[tuple[int, int]]] = {"dev": [], "test": []}
    for row, split in zip(rows, splits, strict=True):
        split_of[row["file"]][row["number"]] = codes.get(split, 0)
        replies[split] += row["replies"]
        if split in held_out:
            held_out[split].append((row["file"], row["number"]))
    trained = frozenset(key.customer for key, split in zip(keys, splits, strict=True) if split == "train")
    with store.writing(folder) as here:
        Customers(trained, frozenset(key.customer for key in keys) - trained).save(here)
        (here / _FILE).write_text(json.dumps(asdict(Prepared(dict(Counter(splits)), dict(replies), held_out))))
    seen = (json.loads(row["sightings"]) for row, split in zip(rows, splits, strict=True) if split == "train")
    return split_of, learn_public_values((Sighting(*one) for found in seen for one in found), settings.privacy)
