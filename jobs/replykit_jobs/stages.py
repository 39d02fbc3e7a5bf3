"""The cached stages of one corpus under one set of settings. Asking for one runs those that it needs."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import ray

from replykit.settings import Settings
from replykit_jobs import fit
from replykit_jobs.cache import Cache
from replykit_jobs.cluster import cluster
from replykit_jobs.corpus import Corpus
from replykit_jobs.prepare import prepare
from replykit_jobs.retrieve import retrieve
from replykit_jobs.shards import configure_ray_data


class Stages(ExitStack):
    """Ray starts with the first stage that is not cached, and stops when this is closed."""

    def __init__(self, cache: Cache, corpus: Corpus, role: str, settings: Settings) -> None:
        super().__init__()
        self._cache = cache
        self._corpus = corpus
        self._role = role
        self._settings = settings

    def start_ray(self) -> None:
        self.enter_context(cluster())
        configure_ray_data()

    def prepared(self) -> Path:
        corpus, role, settings = self._corpus, self._role, self._settings
        return self._stage(
            "prepared",
            "Redacting and splitting",
            (corpus.key, role, settings.split, settings.privacy.allow),
            lambda folder: prepare(corpus, role, settings, folder),
        )

    def lexicon(self) -> Path:
        prepared = self.prepared()
        return self._stage(
            "lexicon",
            "Finding the words that are safe to suggest",
            (prepared.name, self._settings.privacy),
            lambda folder: ray.get(fit.fit_lexicon.remote(prepared, self._role, self._settings, folder)),
        )

    def frequent(self) -> Path:
        prepared, lexicon = self.prepared(), self.lexicon()
        return self._stage(
            "frequent",
            "Counting replies",
            (lexicon.name,),
            lambda folder: ray.get(fit.count_replies.remote(prepared, lexicon, self._role, folder)),
        )

    def featurizer(self) -> Path:
        prepared, lexicon = self.prepared(), self.lexicon()
        return self._stage(
            "featurizer",
            "Building the vocabulary",
            (lexicon.name, self._settings.features),
            lambda folder: ray.get(fit.fit_featurizer.remote(prepared, lexicon, self._role, self._settings, folder)),
        )

    def index(self) -> Path:
        prepared = self.prepared()
        return self._stage(
            "index",
            "Indexing",
            (prepared.name,),
            lambda folder: ray.get(fit.build_index.remote(prepared, self._role, folder)),
        )

    def memories(self) -> Path:
        prepared, index = self.prepared(), self.index()
        return self._stage(
            "memories",
            "Finding similar conversations",
            (index.name, self._settings.memory),
            lambda folder: retrieve(prepared, index, self._role, self._settings.memory, folder),
        )

    def _stage(self, name: str, task: str, inputs: tuple[object, ...], build: Callable[[Path], None]) -> Path:
        def on_ray(folder: Path) -> None:
            self.start_ray()
            build(folder)

        return self._cache.stage(name, task, inputs, on_ray)
