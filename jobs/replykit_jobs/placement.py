"""Fitting training workers to the nodes that a cluster has, or can get."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import ray
import yaml
from pydantic import ConfigDict, NonNegativeInt, TypeAdapter, ValidationError

from replykit.errors import ReplykitError
from replykit_jobs.cluster import free_resources, is_private
from replykit_jobs.scale import Scale

VARIABLE = "REPLYKIT_AUTOSCALING"
_MAX_THREADS = 16  # the products are too small for more
_CPUS_FOR_A_GPU = 4
_LEAST_SHARE = 8  # of a batch's replies. With fewer, workers mostly wait for each other


@dataclass(frozen=True)
class Nodes:
    __pydantic_config__ = ConfigDict(extra="forbid")

    cpus: NonNegativeInt
    gpus: NonNegativeInt = 0
    nodes: NonNegativeInt = 1

    @classmethod
    def having(cls, resources: Mapping[str, float]) -> Nodes:
        return cls(int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))


def possible_nodes(described: str) -> list[Nodes]:
    """Ray's autoscaler does not tell what it may add, so the user must."""
    try:
        return TypeAdapter(list[Nodes]).validate_python(yaml.safe_load(described) or [])
    except ValidationError, yaml.YAMLError:
        raise ReplykitError(f"{VARIABLE} must look like [{{nodes: 4, cpus: 8, gpus: 1}}].") from None


class Crew(NamedTuple):
    workers: int
    cpus: int  # of each
    gpus: int

    def __str__(self) -> str:
        each = f"{_counted(self.cpus, 'CPU')}{' and a GPU' * self.gpus}"
        return f"{_counted(self.workers, 'worker')} with {each}{' each' * (self.workers > 1)}"


@dataclass(frozen=True)
class Capacity:
    free: list[Nodes]
    alive: list[Nodes]
    possible: list[Nodes]  # if the autoscaler adds all that it may

    @classmethod
    def now(cls) -> Capacity:
        return cls(
            list(map(Nodes.having, free_resources())),
            [Nodes.having(node["Resources"]) for node in ray.nodes() if node["Alive"]],
            [] if is_private() else possible_nodes(os.environ.get(VARIABLE, "")),
        )

    def crew(self, scale: Scale, batch_size: int) -> Crew:
        """Unless set: a worker for each GPU or, with none, for each node. Fails if the cluster can never hold it."""
        gpus, least = self._gpus(scale), scale.cpus or 1
        if self.most(least, gpus) < (scale.workers or 1):
            raise self._refusal(Crew(scale.workers or 1, least, gpus))
        workers = scale.workers or max(min(self._found(scale.cpus, gpus), batch_size // _LEAST_SHARE), 1)
        nodes = self.free if _room(self.alive, 1, gpus) >= workers else self.possible
        sizes = range(_CPUS_FOR_A_GPU if gpus else _MAX_THREADS, 1, -1)
        return Crew(workers, scale.cpus or next((n for n in sizes if _room(nodes, n, gpus) >= workers), 1), gpus)

    def shrunk(self, scale: Scale) -> Scale:
        """For a cluster that has lost a node for good. The batch stays the same, and so does the model."""
        most = self.most(scale.cpus or 1, self._gpus(scale))
        return replace(scale, workers=min(scale.workers, most)) if scale.workers and most else scale

    def most(self, cpus: int, gpus: int) -> int:
        """The workers that it can ever hold."""
        return max(_room(self.alive, cpus, gpus), _room(self.possible, cpus, gpus))

    def has_free(self, crew: Crew) -> bool:
        return _room(self.free, crew.cpus, crew.gpus) >= crew.workers

    def _gpus(self, scale: Scale) -> int:
        if scale.gpus is not None:
            return scale.gpus
        return int(bool(self.most(1, 1) if scale.workers else _room(self.free, 1, 1)))

    def _found(self, cpus: int | None, gpus: int) -> int:
        if cpus or gpus:
            return _room(self.free, cpus or 1, gpus)
        # Every worker waits for the slowest, so a small node is left out.
        sizes = [min(node.cpus, _MAX_THREADS) for node in self.free if node.cpus]
        return sum(2 * size > max(sizes) for size in sizes)

    def _refusal(self, crew: Crew) -> ReplykitError:
        nodes = max(self.alive, self.possible, key=lambda found: _room(found, 1, 0))
        cpus, gpus = (sum(node.nodes * getattr(node, kind) for node in nodes) for kind in ("cpus", "gpus"))
        largest = max((node.cpus for node in nodes if node.nodes), default=0)
        advice = "Ask for less with --workers, --cpus or --gpus" if cpus else "Add a node"
        if not (self.possible or is_private()):
            advice += f". If it autoscales, say how far in {VARIABLE}"
        return ReplykitError(
            f"The cluster can never hold {crew}: it has at most {_counted(cpus, 'CPU')} ({largest} on one node) "
            f"and {_counted(gpus, 'GPU')}. {advice}."
        )


def _room(nodes: Iterable[Nodes], cpus: int, gpus: int) -> int:
    return sum(node.nodes * min(node.cpus // cpus, node.gpus if gpus else node.cpus) for node in nodes)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
