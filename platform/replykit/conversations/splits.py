"""Dividing chats into train, dev and test, so that none is judged on what it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from replykit.bounds import bounded

COPY = "copy"  # given for training, and a duplicate of a chat that was given to judge it
_MIN_GROUPS = 10


@dataclass(frozen=True)
class SplitSettings:
    held_out: float = bounded(0.1, ge=0, le=0.4)
    max_chats: int = bounded(500, ge=1)


class SplitKey(NamedTuple):
    id: str
    customer: str
    fingerprint: str
    started: float | None = None
    given: str | None = None  # the split that the user put it in


def assign_splits(keys: Sequence[SplitKey], settings: SplitSettings) -> list[str]:
    """Chats that share a customer, an id or their words stay together. With times, the latest are held out.

    Given splits are kept, less training chats that would give the answers away, and a dev split is
    taken from train only if none was given.
    """
    judged = {key.fingerprint for key in keys if key.given in ("dev", "test")}
    splits = [COPY if key.given == "train" and key.fingerprint in judged else key.given or "train" for key in keys]
    if "train" not in splits:  # the user is trying things out, with one file as every split
        splits = [key.given or "train" for key in keys]
    given = {key.given for key in keys}
    wanted = ["test", "dev"] if None in given else [] if "dev" in given else ["dev"]
    groups = [group for group in _groups(keys) if all(splits[at] == "train" for at in group)]
    if len(groups) < _MIN_GROUPS:
        return splits

    def lateness(group: list[int]) -> tuple[float, str]:
        # A fingerprint is a hash, so chats without times are taken at random, whatever the file's order.
        return min(keys[at].started or 0 for at in group), keys[group[0]].fingerprint

    size = min(round(splits.count("train") * settings.held_out), settings.max_chats)
    room = dict.fromkeys(wanted, size)
    for group in sorted(groups, key=lateness, reverse=True):
        if split := next((split for split in wanted if len(group) <= room[split]), None):
            room[split] -= len(group)
            for at in group:
                splits[at] = split
    return splits


def _groups(keys: Sequence[SplitKey]) -> list[list[int]]:
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and settings are read without it

    joined = DisjointSet(range(len(keys)))
    first: dict[tuple[int, str], int] = {}
    for at, key in enumerate(keys):
        for link in enumerate((key.id, key.customer, key.fingerprint)):
            joined.merge(at, first.setdefault(link, at))
    return [sorted(group, key=lambda at: keys[at].fingerprint) for group in joined.subsets()]
