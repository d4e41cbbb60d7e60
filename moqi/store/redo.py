"""A redo reverses an undo, by the rules by which an undo reverses the agent's changes."""

from msgspec import Struct
from msgspec.structs import replace

from moqi.store.change_records import HeadMoved, Prompted, Record, Redone, Undoing, Undone
from moqi.store.checkpoints import Checkpoints
from moqi.store.history import position
from moqi.store.undo import UndoPlan, Unpick, head_moves, plan_reversal


class PastUndo(Struct):
    id: float
    at: float  # of the prompt that it went back to
    changes: list[Record]
    end: int  # its place in the log


def past_undos(records: list[Record]) -> list[PastUndo]:
    """Those that can be redone, oldest first. One that took several tries counts once."""
    undos: list[PastUndo] = []
    trying = False
    for index, record in enumerate(records):
        if isinstance(record, Undoing) and not record.redo:
            again = trying and record.at != record.id  # a take-back is never a second try
            earlier = undos.pop().changes if again else []
            undos.append(PastUndo(record.id, record.at, [*earlier, *record.changes], index))
            trying = True
        elif isinstance(record, Undone | Prompted | Redone):
            trying = False
        if isinstance(record, Redone):
            undos = [undo for undo in undos if undo.id != record.id]
    return undos


def plan_redo(
    checkpoints: Checkpoints, count: int = 1, unpick: Unpick | None = None
) -> UndoPlan | None:
    """What it would take to reverse the last undos; None if there are none. Blocks."""
    records = checkpoints.records()
    undos = past_undos(records)
    if not (chosen := undos[-count:]):
        return None
    changes = [change for undo in chosen for change in undo.changes]
    plan = plan_reversal(checkpoints, chosen[0].at, changes, unpick)
    plan.redoes = [undo.id for undo in chosen]
    plan.heads = _heads_forward(records, chosen, undos[:-count])
    return plan


def _heads_forward(
    records: list[Record], chosen: list[PastUndo], others: list[PastUndo]
) -> list[HeadMoved]:
    """The moves of the turns that come back, turned round: `before` is where a redo belongs."""
    start = min(position(records, undo.at) for undo in chosen)
    still_undone = (position(records, undo.at) for undo in others)
    end = min([chosen[-1].end, *(at for at in still_undone if at > start)])
    return [replace(m, before=m.after, after=m.before) for m in head_moves(records[start:end])]
