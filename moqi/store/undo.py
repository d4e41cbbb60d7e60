"""Takes the agent's changes back, and never a change of anyone else's.

A path goes back only as far as nobody else has touched it. A plan is made first, to be shown, and
`moqi.store.restoring` checks each path once more as it is written.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from moqi.host.traits import Traits
from moqi.store.change_records import (
    ABSENT,
    FOLDER,
    UNKNOWN,
    Changed,
    HeadMoved,
    Prompted,
    Ran,
    Record,
    Redone,
    Restored,
    Uncovered,
    Undoing,
    Undone,
    kind,
)
from moqi.store.checkpoints import Checkpoints
from moqi.store.history import position
from moqi.store.restoring import (
    PathVersion,
    Restore,
    UndoResult,
    folders_of,
    is_half_way,
    is_sealed,
    link_above,
    restore_all,
    state_of,
    unfinished,
)
from moqi.store.undo_choices import Settled, content_of, repository_of, settle
from moqi.store.versions import snapshot, version_of

# Given a file before an edit, after it, and now: the file now without that edit, if that is clear.
Unpick = Callable[[bytes, bytes, bytes], bytes | None]


class UndoPlan(Struct):
    """Up to three choices, each whole in itself. One that would add nothing is empty."""

    since: float
    files: list[Restore] = []  # the default
    with_unpicked: list[Restore] = []
    with_uncertain: list[Restore] = []
    unpicked: list[str] = []  # changed since, but elsewhere than the agent's edits
    uncertain: list[str] = []  # the user may have made the change
    edited: list[str] = []  # changed since, and so left alone
    partly: list[str] = []  # goes back only as far as someone else's change
    held: list[str] = []  # left alone, because it holds what came from a path that is
    occupied: list[str] = []  # folders that hold something else
    repositories: list[str] = []  # `.git` folders that have changed since, and so stay whole
    lost: list[str] = []  # no copy was kept
    ran: list[Ran] = []  # with effects that are not on record
    uncovered: list[Uncovered] = []
    heads: list[HeadMoved] = []  # one for each repository, with where it was as `before`
    begun: bool = False  # an earlier run was cut short
    redoes: list[float] = []  # in a redo, the ids of the undos that it takes back


class _Reached(NamedTuple):
    state: PathVersion
    whole: bool  # nothing stood in the way


def turns(history: list[Record]) -> list[Prompted]:
    """The prompts that began a turn, and have not been undone."""
    return [r for r in history if isinstance(r, Prompted) and not r.steered and not r.undone]


def edits(records: Iterable[Record]) -> dict[str, list[Changed]]:
    """Each path's changes. Those with nobody else's change between them count as one."""
    found: dict[str, list[Changed]] = {}
    for change in _changes(records):
        own = found.setdefault(change.path, [])
        if own and _follows(own[-1], change):
            earlier = own.pop()
            mode = earlier.mode_after if change.mode_after < 0 else change.mode_after
            change = replace(earlier, after=change.after, mode_after=mode)
        if change.before != change.after or change.after == UNKNOWN or change.changes_mode:
            own.append(change)
    return {path: own for path, own in found.items() if own}


def _changes(records: Iterable[Record]) -> Iterator[Changed]:
    """With one for each folder that a file tool made on its way."""
    folders: set[str] = set()
    for change in records:
        if isinstance(change, Changed):
            for folder in reversed(folders_of(change.path)) if change.new_folder else ():
                if len(folder) >= len(change.new_folder) and folder not in folders:
                    folders.add(folder)
                    yield Changed(folder, ABSENT, FOLDER)
            if change.after == FOLDER:
                folders.add(change.path)
            else:
                folders.discard(change.path)
            yield change


def _follows(earlier: Changed, later: Changed) -> bool:
    has_mode = kind(later.before) in ("file", "folder")
    same_mode = not has_mode or earlier.mode_after in (-1, later.mode)
    return earlier.after == later.before and same_mode and earlier.uncertain == later.uncertain


def plan_undo(checkpoints: Checkpoints, since: float, unpick: Unpick | None = None) -> UndoPlan:
    """What it would take to go back to before the prompt whose `at` is `since`. Blocks."""
    history = checkpoints.history()
    records = history[position(history, since) :]
    plan = plan_reversal(checkpoints, since, records, unpick)
    plan.ran = [record for record in records if isinstance(record, Ran) and not record.covered]
    plan.uncovered = [record for record in records if isinstance(record, Uncovered)]
    plan.heads = head_moves(records)
    return plan


def head_moves(records: Iterable[Record]) -> list[HeadMoved]:
    """From where each repository's HEAD first was to where it last went."""
    moves: dict[str, HeadMoved] = {}
    for move in records:
        if isinstance(move, HeadMoved):
            moves[move.repository] = replace(moves.get(move.repository, move), after=move.after)
    return [move for move in moves.values() if move.before != move.after]


def plan_reversal(
    checkpoints: Checkpoints, since: float, records: list[Record], unpick: Unpick | None
) -> UndoPlan:
    """What it would take to reverse these changes, the agent's or an undo's. Blocks."""
    changes, begun = edits(records), unfinished(checkpoints.records())
    plan = UndoPlan(since, begun=not begun.keys().isdisjoint(changes))
    found = {path: _found(own[-1], begun.get(path)) for path, own in changes.items()}
    reached = {
        path: _reach(checkpoints, path, found[path][1], own, unpick)
        for path, own in changes.items()
    }
    for path, (safe, unpicked, furthest) in reached.items():
        was = found[path][1]
        if UNKNOWN in (option.state.version for option in reached[path]):
            grown = was.version == UNKNOWN != changes[path][-1].after
            (plan.edited if grown else plan.lost).append(path)
            continue
        if not furthest.state.is_like(unpicked.state):
            plan.uncertain.append(path)
        elif (link := link_above(path)) and link not in changes:
            plan.edited.append(path)
        elif not furthest.whole:
            (plan.edited if furthest.state.is_like(was) else plan.partly).append(path)
        if not unpicked.state.is_like(safe.state):
            plan.unpicked.append(path)
    plan.held = _made_from_lost(records, changes, plan.lost)
    skipped = {*plan.lost, *plan.held, *plan.edited}

    def choice(level: int) -> Settled:
        wanted, staying = {}, {}
        for path, options in reached.items():
            (now, was), (then, whole) = found[path], options[level]
            if path not in skipped and not then.is_like(now):
                wanted[path] = Restore(path, now, then, was)
            if path in skipped or not (whole and then.is_like(options[-1].state)):
                staying[path] = now if path in skipped else then
        return settle(checkpoints, wanted, changes, staying)

    default = choice(0)
    plan.files, plan.occupied = default.files, default.occupied
    plan.repositories = default.repositories
    plan.held += default.held
    plan.edited = list(dict.fromkeys(plan.edited + default.behind_links))
    for paths in (plan.edited, plan.held, plan.occupied):
        paths[:] = [path for path in paths if not repository_of(path)]
    if plan.unpicked and (files := choice(1).files) != plan.files:
        plan.with_unpicked = files
    if plan.uncertain and (files := choice(2).files) != (plan.with_unpicked or plan.files):
        plan.with_uncertain = files
    return plan


def _found(last: Changed, step: Changed | None) -> tuple[PathVersion, PathVersion]:
    """What is there, and what it stands for."""
    now = state_of(last.path)
    if now.version == UNKNOWN and last.changes_mode and is_sealed(last.path, last.mode_after):
        now = PathVersion(last.after, Traits(last.mode_after))  # checked once it can be read
    return now, PathVersion(step.before, step.traits) if step and is_half_way(now, step) else now


def _made_from_lost(
    records: list[Record], changes: dict[str, list[Changed]], lost: list[str]
) -> list[str]:
    """After `gzip huge`, the new file is all that there is."""
    gone = set(lost)
    calls = {r.call for r in records if isinstance(r, Changed) and r.path in gone and not r.after}
    for record in records:
        if isinstance(record, Uncovered) and record.how == "deleted":
            calls |= set() if record.why == "rebuildable" else {record.call}
    firsts = ((path, own[0]) for path, own in changes.items() if path not in gone)
    made = ((path, c) for path, c in firsts if c.before == ABSENT and kind(c.after) == "file")
    return [path for path, change in made if change.call and change.call in calls]


def _reach(
    checkpoints: Checkpoints,
    path: str,
    now: PathVersion,
    changes: list[Changed],
    unpick: Unpick | None,
) -> tuple[_Reached, _Reached, _Reached]:
    """How far each of the three choices takes a path back."""

    def as_far_as(own: list[Changed], otherwise: _Reached) -> _Reached:
        reached = _walk_back(checkpoints, path, now, own, unpick)
        return reached if reached.whole else otherwise

    certain = [change for change in changes if not change.uncertain]
    safe = _walk_back(checkpoints, path, now, certain, None)
    unpicked = safe if safe.whole else as_far_as(certain, safe)
    if certain == changes:
        return safe, unpicked, unpicked
    plain = _walk_back(checkpoints, path, now, changes, None)
    if plain.state.is_like(safe.state) and not plain.whole:
        plain = _Reached(unpicked.state, False)
    return safe, unpicked, as_far_as(changes, plain)


def _walk_back(
    checkpoints: Checkpoints,
    path: str,
    now: PathVersion,
    changes: list[Changed],
    unpick: Unpick | None,
) -> _Reached:
    """Content and mode go back apart, so a `chmod` of the user's neither stops it nor is undone."""
    state, whole = now, True
    for change in reversed(changes):
        if state.version == UNKNOWN:
            return _Reached(state, False)
        if state.version == change.after and kind(change.before) != kind(change.after):
            state = PathVersion(change.before, change.traits)
            continue
        if state.version == change.after:
            state = PathVersion(change.before, state.traits)
        elif state.version != change.before:
            merged = _unpicked(checkpoints, path, state, change, unpick) if unpick else None
            if merged is None:
                whole = state.version == changes[0].before
                break
            state = PathVersion(version_of(merged), state.traits, merged)
        if change.changes_mode and state.mode == change.mode_after:
            state = state._replace(traits=Traits(change.mode, *state.traits[1:]))
    try:
        if state.version != now.version:
            content_of(checkpoints, state)
    except OSError:
        state = PathVersion(UNKNOWN)
    return _Reached(state, whole and state.version != UNKNOWN)


def _unpicked(
    checkpoints: Checkpoints, path: str, state: PathVersion, change: Changed, unpick: Unpick
) -> bytes | None:
    if {kind(version) for version in (state.version, change.before, change.after)} != {"file"}:
        return None
    try:
        content = snapshot(path)  # the user's own version is not in the store
        if content is None or version_of(content) != state.version:
            content = content_of(checkpoints, state)
        before, after = checkpoints.content(change.before), checkpoints.content(change.after)
    except OSError:
        return None
    return unpick(before or b"", after or b"", content or b"")


def carry_out(
    checkpoints: Checkpoints, since: float, files: list[Restore], redoes: Iterable[float] = ()
) -> UndoResult:
    """If a path cannot be written, the turn or the undo stays on record, to be tried again."""
    redone: list[Record] = [Redone(each) for each in redoes]
    id = time.time()

    def note(changes: list[Changed]) -> bool:
        told = Restored(
            [c.path for c in changes if FOLDER not in (c.before, c.after)], bool(redone)
        )
        return checkpoints.append(Undoing(id, since, changes, bool(redone)), told, sync=True)

    result = restore_all(checkpoints, files, note)
    if not (result.failed or result.refusal):
        checkpoints.append(*(redone or [Undone(since, id)]))
    return result
