"""Changing the champion."""

from replykit.errors import ReplykitError
from replykit.registry.bundle import Bundle
from replykit.registry.tracking import Tracker
from replykit.registry.versions import Version, Versions, resolve
from replykit.workspace import Workspace


def promote(workspace: Workspace, name: str, force: bool = False) -> Version:
    """Make a version the champion, unless it is worse on dev data that both were scored on."""
    candidate = resolve(workspace, name)
    with Versions.change(workspace) as versions:
        champion = versions.find(versions.champions[-1])
        if candidate.label != champion.label:
            if not force:
                _check_no_worse(candidate, champion)
            _crown(workspace, candidate)
            versions.champions.append(candidate.label)
    return candidate


def rollback(workspace: Workspace) -> Version:
    """Go back to the champion before this one."""
    champion = resolve(workspace, None)
    with Versions.change(workspace) as versions:
        if len(versions.champions) < 2:
            raise ReplykitError(f"{champion.label} is the first champion: there is none to go back to.")
        versions.champions.pop()
        return _crown(workspace, versions.find(versions.champions[-1]))


def _check_no_worse(candidate: Version, champion: Version) -> None:
    shared = [key for key in candidate.dev_scores if key in champion.dev_scores]
    if not shared:
        raise ReplykitError(
            f"{candidate.label} and the champion, {champion.label}, were never scored on the same dev data. "
            "Add --force to promote it anyway."
        )
    new, old = candidate.dev_scores[shared[-1]], champion.dev_scores[shared[-1]]
    if new < old:
        raise ReplykitError(
            f"{candidate.label} saves {new:.2f}% of typing on dev, and the champion, {champion.label}, "
            f"{old:.2f}%. Add --force to promote it anyway."
        )


def _crown(workspace: Workspace, version: Version) -> Version:
    Bundle.open(workspace.root / version.bundle)  # a damaged bundle never goes live
    Tracker(workspace).mark_champion(version)
    return version
