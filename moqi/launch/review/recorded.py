"""What the agent changed. It comes from the checkpoints alone, so nobody else's edits show."""

import os

from moqi.host.traits import Traits
from moqi.launch.changes import effects, not_covered
from moqi.launch.diffs import PathChange, content_at, crowds_last, summarised
from moqi.launch.heads import head_moved
from moqi.launch.review.files import (
    ChangeSet,
    ReviewFile,
    Unavailable,
    VersionReader,
    list_order,
    too_large,
)
from moqi.permissions.places import Places
from moqi.store.change_records import ABSENT, FOLDER, Changed, Ran, Uncovered
from moqi.store.checkpoints import Checkpoints
from moqi.store.history import position
from moqi.store.restoring import PathVersion
from moqi.store.undo import edits, head_moves, turns
from moqi.store.undo_choices import repository_of
from moqi.text.language import t


class _Copies(VersionReader):
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints

    def read(self, change: PathChange, new: bool, most: int) -> bytes:
        try:
            content = content_at(self._checkpoints, change.path, change.new if new else change.old)
        except OSError:
            raise Unavailable(t("diff.no_copy")) from None
        if len(content) > most:
            raise too_large(len(content))
        return content


def recorded_changes(checkpoints: Checkpoints, scope: str, places: Places) -> ChangeSet:
    """Of the last "turn" or the "session". With no scope, that turn if it changed anything.
    Blocks."""
    history, root = checkpoints.history(), places.root
    last = history[position(history, turns(history)[-1].at) :] if turns(history) else []
    scope = scope or ("turn" if edits(last) else "session")
    records = last if scope == "turn" else history
    notes = [head_moved(move, root) for move in head_moves(records)]
    notes += not_covered((r for r in records if isinstance(r, Uncovered)), root)
    if ran := effects([r for r in records if isinstance(r, Ran) and not r.covered], places):
        notes.append(t("diff.commands", commands=ran))
    changes = [
        PathChange(
            path,
            PathVersion(change.before, change.traits),
            PathVersion(change.after, Traits(change.mode_after)),
            change.uncertain,
        )
        for path, own in sorted(edits(records).items(), key=lambda pair: list_order(pair[0], root))
        for change in own
        if not _is_gone_folder(change)
    ]
    copies = _Copies(checkpoints)
    files = [ReviewFile(c, c.name(root), copies) for c in crowds_last(summarised(changes), root)]
    for file in files:
        file.fixed = bool(repository_of(file.path))
    return ChangeSet(t(f"diff.{scope}"), files, notes, places, scope)


def _is_gone_folder(change: Changed) -> bool:
    """One that was made for a file, and went when that was taken back."""
    return (change.before, change.after) == (ABSENT, FOLDER) and not os.path.lexists(change.path)
