"""A log of checkpoints, read as what happened and still stands."""

from pathlib import Path

from msgspec.structs import replace

from moqi.store.change_records import (
    ABSENT,
    FOLDER,
    UNKNOWN,
    Amended,
    Changed,
    Done,
    Prompted,
    Record,
    Redone,
    Undone,
    Withdrawn,
)
from moqi.store.versions import look


def replay(logged: list[Record]) -> list[Record]:
    """Prompts, changes and commands in order, less what has been undone."""
    records: list[Record] = []
    redone = {record.id for record in logged if isinstance(record, Redone)}
    for record in _happened(logged):
        if isinstance(record, Undone) and record.id not in redone:
            at = position(records, record.at)
            prompts = (each for each in records[at:] if isinstance(each, Prompted))
            records[at:] = [replace(prompt, undone=True) for prompt in prompts]
            _amend(records, record.amended)
        elif isinstance(record, Done):
            records.append(record)
    return records


def position(records: list[Record], at: float | None) -> int:
    """Where the prompt named by `at` is; the end if it is not there."""
    found = (i for i, r in enumerate(records) if isinstance(r, Prompted) and r.at == at)
    return next(found, len(records))


def _happened(records: list[Record]) -> list[Record]:
    """Less the changes that changed nothing, and the intentions that were or never will be met."""
    kept: list[Record] = []
    later: dict[str, Changed] = {}
    withdrawn: list[Changed] = []
    for record in reversed(records):
        if isinstance(record, Withdrawn):
            withdrawn.append(record.intention)
            continue
        if isinstance(record, Changed):
            if record in withdrawn:
                withdrawn.remove(record)
                continue
            following, later[record.path] = later.get(record.path), record
            if record.before == record.after != UNKNOWN and not record.changes_mode:
                continue
            if record.intended and record.before == _found_next(record.path, following):
                kept += _folders_made(record, later)
                continue
        kept.append(record)
    return kept[::-1]


def _amend(records: list[Record], amended: list[Amended]) -> None:
    waiting: dict[str, list[Amended]] = {}
    for each in amended:
        waiting.setdefault(each.was.path, []).append(each)
    for index in reversed(range(len(records) if waiting else 0)):
        record = records[index]
        own = waiting.get(record.path) if isinstance(record, Changed) else None
        if own and own[-1].was == record:
            records[index] = own.pop().now


def _folders_made(unmet: Changed, later: dict[str, Changed]) -> list[Changed]:
    """A kill may come between the making of a file's folders and the writing of the file."""
    above = map(str, Path(unmet.path).parents) if unmet.new_folder else ()
    made = (folder for folder in above if len(folder) >= len(unmet.new_folder))
    there = (folder for folder in made if _found_next(folder, later.get(folder)) == FOLDER)
    return [Changed(folder, ABSENT, FOLDER) for folder in there]


def _found_next(path: str, following: Changed | None) -> str:
    """The version of a file that its next change started from, or that it has now."""
    return following.before if following else look(path)[0]
