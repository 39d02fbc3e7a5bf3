import os
import shutil

import pytest
import torch
from hypothesis import settings

from factories import make_bundle
from replykit.catalog import MODELS
from replykit.conversations.sample import sample_conversations
from replykit.registry.versions import Version, Versions
from replykit.workspace import Workspace

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # the models are tiny


@pytest.fixture(scope="session", autouse=True)
def away_from_the_users_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("RAY_", "REPLYKIT_"))]:
            patch.delenv(name)
        patch.setenv("REPLYKIT_WORKSPACE", str(tmp_path_factory.mktemp("unused")))
        yield


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """Every model, trained on the sample."""
    root = tmp_path_factory.mktemp("bundles")
    return {model: make_bundle(root / model, list(sample_conversations(150)), model) for model in MODELS}


@pytest.fixture
def workspace(tmp_path, bundles):
    """It holds version 1 of every model, and `nearest` is the champion."""
    workspace = Workspace(tmp_path / "workspace")
    with Versions.change(workspace) as versions:
        for model, bundle in bundles.items():
            shutil.copytree(bundle.folder, workspace.root / model)
            versions.registered.append(Version(model, "1", model))
        versions.champions.append("nearest:1")
    return workspace
