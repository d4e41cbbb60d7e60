"""Changes to paths as diffs, each named for what it is: a deletion, a rename, a new mode."""

import os
from collections import Counter, defaultdict
from typing import NamedTuple

from moqi.host.decode import decode
from moqi.permissions.places import Places, path_from
from moqi.protocol.cards import FileDiff
from moqi.store.change_records import ABSENT, FOLDER, LINK, UNKNOWN, kind
from moqi.store.checkpoints import Checkpoints
from moqi.store.restoring import PathVersion, folders_of
from moqi.store.undo_choices import content_of, repository_of
from moqi.store.versions import snapshot, version_of
from moqi.text.clean import one_line, scrub
from moqi.text.language import t
from moqi.text.redact import redact
from moqi.tools.diff import file_diff

# Past so many bytes, files are only named. A small one counts for what it costs to open it.
_COMPARED, _LEAST = 8 * 2**20, 4096
_CROWD = 20  # changes in one folder, which must not hide the few elsewhere


class PathChange(NamedTuple):
    path: str
    old: PathVersion
    new: PathVersion
    uncertain: bool = False
    source: str = ""  # the path that it had, if it is renamed

    @property
    def deletes(self) -> bool:
        return self.new.version == ABSENT

    def name(self, root: str) -> str:
        is_folder = (self.new.version or self.old.version) == FOLDER
        name = shown_path(self.path, root) + ("/" if is_folder else "")
        return f"{shown_path(self.source, root)} → {name}" if self.source else name


def shown_path(path: str, root: str) -> str:
    return one_line(scrub(path_from(path, root)))


def summarised(changes: list[PathChange]) -> list[PathChange]:
    """With renames paired, and less the folders that come or go with what is in them."""
    parents = {folder for change in changes for folder in folders_of(change.path)}
    changes = [
        change
        for change in changes
        if change.path not in parents
        or {change.old.version, change.new.version} != {ABSENT, FOLDER}
    ]
    changes = _with_repositories_whole(changes)
    for by_name in (True, False):  # of files that are alike, those of one name belong together
        changes = _with_renames(changes, by_name)
    return changes


def crowds_last(changes: list[PathChange], root: str) -> list[PathChange]:
    crowds = _crowds(changes, root)
    return sorted(changes, key=lambda change: _top_folder(change, root) in crowds)


def names_of(changes: list[PathChange], root: str) -> list[str]:
    """A crowd is named by the innermost folder that holds all of it."""
    crowds = _crowds(changes, root)
    names = []
    for top, count in crowds.items():
        paths = [change.path for change in changes if _top_folder(change, root) == top]
        folder = shown_path(os.path.commonpath(list(map(os.path.dirname, paths))), root)
        names.append(t("undo.crowd", count=count, folder=folder))
    return names + [c.name(root) for c in changes if _top_folder(c, root) not in crowds]


def _crowds(changes: list[PathChange], root: str) -> dict[str, int]:
    counts = Counter(_top_folder(change, root) for change in changes)
    return {top: count for top, count in counts.most_common(2) if top and count >= _CROWD}


def _top_folder(change: PathChange, root: str) -> str:
    """Empty for what is directly in the workspace, or outside it."""
    top, slash, _ = change.path.removeprefix(f"{root}/").partition("/")
    return top if slash else ""


def _with_repositories_whole(changes: list[PathChange]) -> list[PathChange]:
    """A `.git` folder comes or goes as one thing."""
    kept: list[PathChange] = []
    named: set[str] = set()
    for change in changes:
        if (repository := repository_of(change.path)) in ("", change.path):
            kept.append(change)
        elif repository not in named:
            old, new = (
                PathVersion(FOLDER if s.version else ABSENT) for s in (change.old, change.new)
            )
            kept.append(PathChange(repository, old, new, change.uncertain))
            named.add(repository)
    return kept


def _with_renames(changes: list[PathChange], by_name: bool) -> list[PathChange]:
    def key(change: PathChange, state: PathVersion) -> tuple[str, bool, str]:
        return state.version, change.uncertain, os.path.basename(change.path) if by_name else ""

    gone, moved, paired = defaultdict(list), set(), []
    for change in reversed(changes):
        if change.deletes and kind(change.old.version) in ("file", "link"):
            gone[key(change, change.old)].append(change)
    for change in changes:
        if change.old.version == ABSENT and (sources := gone.get(key(change, change.new))):
            moved.add((source := sources.pop()).path)
            change = change._replace(old=source.old, source=source.path)
        paired.append(change)
    return [change for change in paired if not (change.deletes and change.path in moved)]


def as_diffs(checkpoints: Checkpoints, changes: list[PathChange], places: Places) -> list[FileDiff]:
    """One for each. Blocks."""
    diffs, room = [], _COMPARED
    for change in changes:
        name, old, new = _heading(change, places.root), change.old, change.new
        if UNKNOWN in (old.version, new.version):
            diff = FileDiff(name, t("diff.no_copy"))
        elif old.version == new.version or "file" not in (kind(old.version), kind(new.version)):
            diff = FileDiff(name, "")
        elif room <= 0:
            diff = FileDiff(name, t("diff.too_many"))
        else:
            diff, size = _compared(checkpoints, change, name, places)
            room -= max(size, _LEAST)
        diff.patch = "\n".join(filter(None, [*link_notes(change), diff.patch]))
        diffs.append(redact(diff))
    return diffs


def link_notes(change: PathChange) -> list[str]:
    return [
        t(key, target=one_line(scrub(state.version.removeprefix(LINK))))
        for key, state in (("diff.old_link", change.old), ("diff.new_link", change.new))
        if kind(state.version) == "link" and change.old.version != change.new.version
    ]


def _compared(
    checkpoints: Checkpoints, change: PathChange, name: str, places: Places
) -> tuple[FileDiff, int]:
    """The diff, and how many bytes went into it."""
    try:
        old, new = (content_at(checkpoints, change.path, s) for s in (change.old, change.new))
    except OSError:
        return FileDiff(name, t("diff.no_copy")), 0
    before, after = decode(old), decode(new)
    if before is None or after is None:
        return FileDiff(name, t("diff.binary")), 0
    diff = file_diff(name, before.text, after.text)
    if places.has_secret_name(change.path):  # an old version's values may never have been learnt
        diff.patch = t("diff.secrets")
    elif old and new and not diff.patch:
        diff.patch = t("diff.same_text")
    return diff, len(old) + len(new)


def content_at(checkpoints: Checkpoints, path: str, state: PathVersion) -> bytes:
    """Empty for what is no file. Raises OSError."""
    try:
        return content_of(checkpoints, state) or b""
    except OSError:
        if (now := snapshot(path)) is None or version_of(now) != state.version:
            raise
        return now  # the user's own version is not in the store


def _heading(change: PathChange, root: str) -> str:
    name, notes = change.name(root), notes_of(change)
    return t("diff.noted", path=name, notes=t("grant.and").join(notes)) if notes else name


def notes_of(change: PathChange) -> list[str]:
    old, new = kind(change.old.version), kind(change.new.version)
    notes = []
    if change.source:
        notes.append(t("diff.renamed"))
    elif "absent" in (old, new):
        notes.append(t("diff.is_deleted") if change.deletes else t("diff.is_created"))
    elif old != new and "unknown" not in (old, new):
        notes.append(t("diff.new_kind", old=t(f"diff.kind_{old}"), new=t(f"diff.kind_{new}")))
    if old == new and change.old.mode != change.new.mode >= 0:
        notes.append(t("diff.new_mode", old=f"{change.old.mode:03o}", new=f"{change.new.mode:03o}"))
    if change.uncertain:
        notes.append(t("diff.uncertain"))
    return notes
