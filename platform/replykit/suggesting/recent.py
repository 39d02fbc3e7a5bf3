"""Results that are worth keeping from one query to the next, such as from a keystroke to the one after."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
from threading import Lock


class Recent[K: Hashable, V]:
    """`lru_cache` for a function of a whole batch."""

    def __init__(self, compute: Callable[[list[K]], Iterable[V]], size: int) -> None:
        self._compute = compute
        self._size = size
        self._kept: OrderedDict[K, V] = OrderedDict()  # the least lately used first
        self._lock = Lock()

    def __call__(self, keys: Sequence[K]) -> list[V]:
        with self._lock:
            found = {key: self._kept[key] for key in keys if key in self._kept}
        if new := list(dict.fromkeys(key for key in keys if key not in found)):
            found.update(zip(new, self._compute(new), strict=True))
        with self._lock:
            for key, value in found.items():
                self._kept[key] = value
                self._kept.move_to_end(key)
            while len(self._kept) > self._size:
                self._kept.popitem(last=False)
        return [found[key] for key in keys]
