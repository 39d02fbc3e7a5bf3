"""The cached stages of one corpus under one set of settings. Asking for one runs those that it needs."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import ray

from replykit.errors import ReplykitError
from replykit.settings import Settings
from replykit_jobs import fit
from replykit_jobs.cache import Cache
from replykit_jobs.cluster import cluster, is_private
from replykit_jobs.corpus import Corpus
from replykit_jobs.nodes import ask_nodes, check_nodes, other_nodes
from replykit_jobs.one_issue import keep_issue, known_issue
from replykit_jobs.placement import Capacity
from replykit_jobs.prepare import prepare
from replykit_jobs.scale import Scale
from replykit_jobs.shards import configure_ray_data


class Stages(ExitStack):
    """Ray starts with the first stage that is not cached, and stops when this is closed."""

    def __init__(
        self, cache: Cache, corpus: Corpus, role: str, settings: Settings, issue: str = "", top_k: int = 0
    ) -> None:
        """With a `top_k` above that of the settings, several models can share what is retrieved."""
        super().__init__()
        self.cache = cache
        self.store = cache.store
        self.top_k = max(top_k, settings.memory.top_k)
        self._checked = False
        self.corpus = corpus
        self.role = role
        self.settings = settings
        self._issue = issue

    def start_ray(self) -> None:
        self.enter_context(cluster())
        configure_ray_data()
        if not (self._checked or is_private()):
            capacity = Capacity.now()
            if not capacity.has_free(capacity.crew(Scale(workers=1, cpus=1, gpus=0), 1)):
                self.cache.reporter.say("Waiting for the cluster to free a CPU, or to add a node.")
            check_nodes(self.store)
        self._checked = True

    def everything(self) -> Path:
        """Every chat, redacted and split."""
        corpus, role, settings = self.corpus, self.role, self.settings
        return self.run(
            "prepared",
            "Redacting and splitting",
            (corpus.key, role, settings.split, settings.privacy),
            lambda folder: prepare(corpus, role, settings, folder, self.store),
        )

    def issue(self) -> str:
        return self._issue and known_issue(self.repertoire(), self._issue)

    def prepared(self) -> Path:
        """The chats that the model learns from."""
        everything = self.everything()
        if not (issue := self.issue()):
            return everything
        repertoire = self.repertoire()
        return self.run(
            "issue",
            "Picking the issue's chats",
            (repertoire.name, issue),
            lambda folder: keep_issue(
                everything, repertoire, issue, self.corpus, self.role, self.settings, folder, self.store
            ),
        )

    def lexicon(self) -> Path:
        everything = self.everything()
        return self.run(
            "lexicon",
            "Finding the words that are safe to suggest",
            (everything.name,),
            lambda folder: ray.get(fit.fit_lexicon.remote(self.store, everything, self.role, self.settings, folder)),
        )

    def repertoire(self) -> Path:
        settings = self.settings
        inputs = (settings.issues, settings.templates, settings.decoding.idle_seconds)
        return self._fitted("repertoire", "Finding issues and templates", fit.fit_repertoire, self.everything(), inputs)

    def frequent(self) -> Path:
        return self._fitted("frequent", "Counting replies", fit.count_replies, self.prepared(), ())

    def featurizer(self) -> Path:
        inputs = (self.settings.features,)
        return self._fitted("featurizer", "Building the vocabulary", fit.fit_featurizer, self.prepared(), inputs)

    def _fitted(self, name: str, task: str, remote: Any, shards: Path, inputs: tuple[object, ...]) -> Path:
        lexicon = self.lexicon()
        return self.run(
            name,
            task,
            (shards.name, lexicon.name, *inputs),
            lambda folder: ray.get(remote.remote(self.store, shards, lexicon, self.role, self.settings, folder)),
        )

    def run(
        self, name: str, task: str, inputs: tuple[object, ...], build: Callable[[Path], None], for_driver: bool = True
    ) -> Path:
        """The folder that `build` fills, on Ray, unless it is there for these `inputs` already."""

        def on_ray(folder: Path) -> None:
            self.start_ray()
            while True:
                nodes = set(other_nodes())
                try:
                    return build(folder)
                except ReplykitError, ray.exceptions.RayError:
                    ask_nodes()
                    if nodes <= set(other_nodes()):
                        raise
                self.cache.reporter.say("A node was lost, so this stage starts again.")
                self._checked = False
                self.start_ray()
                self.store.remove(folder)
                folder.mkdir()

        return self.cache.stage(name, task, inputs, on_ray, for_driver)
