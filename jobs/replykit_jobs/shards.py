"""Parquet shards of redacted chats, a folder for each split."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet
import ray.data

from replykit.privacy.chat import Chat

CHATS_PER_BLOCK = 1000


def configure_ray_data() -> None:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    context.execution_options.preserve_order = True  # the same data and seed then give the same model
    warnings.filterwarnings("ignore", module=r"ray\.")
    warnings.filterwarnings("ignore", message="`ray_remote_args` is deprecated")
    for name in ("ray.data", "ray.train"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def write_shards(rows: ray.data.Dataset, folder: Path) -> None:
    rows.write_parquet(str(folder), partition_cols=["split"])


def shard_files(folder: Path, *splits: str) -> list[str]:
    return [str(file) for split in splits for file in sorted((folder / f"split={split}").glob("*.parquet"))]


def read_shards(folder: Path, *splits: str) -> ray.data.Dataset:
    return ray.data.read_parquet(shard_files(folder, *splits))


def training_chats(folder: Path) -> Iterator[Chat]:
    for file in shard_files(folder, "train"):
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(CHATS_PER_BLOCK, columns=["chat"]):
            yield from map(Chat.from_json, batch["chat"].to_pylist())
