"""What the model is told of the user's undos, redos and take-backs."""

from moqi.store.change_records import Restored

_MOST_TOLD = 50


def news_of(untold: list[Restored]) -> str:
    redone: dict[str, bool] = {}
    taken: list[tuple[str, str]] = []
    for each in untold:
        if each.taken_back:
            taken += [(path, each.taken_back) for path in each.paths]
            continue
        for path in each.paths:
            parts = [part for part in taken if part[0] == path]
            if each.redone and parts:  # as if it had never been taken back
                taken.remove(parts[-1])
            else:
                redone[path] = each.redone
    notes = {
        "The user undid your edits to these files. Read them again before you rely on them, "
        "and do not redo the edits unless asked:": [p for p in redone if not redone[p]],
        "The user redid your edits to these files, after undoing them. Read them again before "
        "you rely on them:": [p for p in redone if redone[p]],
        "In a review, the user took back these changes. Read the files again before you rely "
        "on them, and do not make the changes again unless asked:": [
            f"{path}: {part}" for path, part in taken
        ],
    }
    return "\n\n".join(f"{note}\n{_listed(paths)}" for note, paths in notes.items() if paths)


def _listed(paths: list[str]) -> str:
    more = [f"and {len(paths) - _MOST_TOLD} more"] if len(paths) > _MOST_TOLD else []
    return "\n".join([*sorted(paths)[:_MOST_TOLD], *more])
