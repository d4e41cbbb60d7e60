"""An undo or redo in words: what it would do, and afterwards what it did and did not do."""

from collections.abc import Iterable
from typing import NamedTuple

from moqi.errors import MoqiError
from moqi.launch.changes import effects, not_covered, shortened, unpick
from moqi.launch.diffs import PathChange, as_diffs, crowds_last, names_of, shown_path, summarised
from moqi.launch.heads import head_advice
from moqi.permissions.places import Places
from moqi.protocol.cards import DiffCard, FileDiff
from moqi.protocol.events import Notice
from moqi.store.change_records import Changed, Prompted
from moqi.store.checkpoints import Checkpoints
from moqi.store.history import position
from moqi.store.redo import plan_redo
from moqi.store.restoring import Restore, UndoResult
from moqi.store.undo import UndoPlan, carry_out, plan_undo, turns
from moqi.text.language import t
from moqi.text.listed import listed

_MOST_FAILURES = 4
_IN_A_REDO = {
    "undo.unpick": "redo.unpick",
    "undo.unpick_too": "redo.unpick_too",
    "undo.unpicked": "redo.unpicked",
    "undo.failed": "redo.failed",
    "undo.no_room": "redo.no_room",
}


class UndoChoice(NamedTuple):
    files: list[Restore]
    label: str
    short: str = ""  # for a narrow window


class UndoPreview:
    """Making one blocks."""

    def __init__(
        self, checkpoints: Checkpoints, plan: UndoPlan, places: Places, title: str = ""
    ) -> None:
        self.plan, self.title, self._root = plan, title, places.root
        self.further = ""  # how to reach the last change, if these turns made none
        changes = sorted(_as_changes(plan.files), key=lambda change: not change.deletes)
        self._default = crowds_last(changes, self._root)
        default = {file.path: file for file in plan.files}
        more = [f for f in plan.with_uncertain or plan.with_unpicked if default.get(f.path) != f]
        others = _as_changes(more, plan.uncertain)
        self.card = DiffCard(as_diffs(checkpoints, self._default + others, places))
        redo = bool(plan.redoes)
        self._heads = list(filter(None, (head_advice(m, self._root, redo) for m in plan.heads)))
        self._uncovered = not_covered(plan.uncovered, self._root)
        if ran := effects(plan.ran, places):
            self._uncovered.append(t("undo.commands", commands=ran))

    @property
    def empty(self) -> bool:
        return not self.card.files

    def diffs(self, uncertain: bool = False) -> list[FileDiff]:
        """Those of the default choice, or of the one that takes back uncertain changes too."""
        everything = uncertain and self.plan.with_uncertain
        return self.card.files if everything else self.card.files[: len(self._default)]

    @property
    def summary(self) -> list[str]:
        """What the default choice does, unless one diff says it all."""
        if len(self.card.files) < 2:
            return []
        groups = _grouped(self._default, self._root)
        return [t(f"undo.will_{verb}", paths=listed(names)) for verb, names in groups.items()]

    @property
    def warnings(self) -> list[str]:
        notes = {"undo.uncertain": self.plan.uncertain, "undo.shared": self.plan.unpicked}
        return self._lines(notes) + self._obstacles(set())

    @property
    def choices(self) -> list[UndoChoice]:
        """Only the first, if `plan.files` is that, touches nothing that others have changed."""
        plan, choices = self.plan, []
        if plan.files:
            deleted = sum(change.deletes for change in self._default)
            others = len(self._default) - deleted
            label = t("undo.restore_and_delete", count=others, deleted=deleted)
            if not (deleted and others):
                label = t("undo.delete" if deleted else "undo.restore", count=deleted + others)
            choices.append(UndoChoice(plan.files, label))
        if plan.with_unpicked:
            label = t(self._own("undo.unpick_too" if choices else "undo.unpick"))
            choices.append(UndoChoice(plan.with_unpicked, label, t("undo.unpick_short")))
        if plan.with_uncertain:
            label = t("undo.uncertain_too" if choices else "undo.uncertain_only")
            choices.append(UndoChoice(plan.with_uncertain, label, t("undo.uncertain_short")))
        return choices

    def restore(self, checkpoints: Checkpoints, files: list[Restore], forks: bool) -> Notice:
        """Gives what really happened. If the session `forks`, its redo stays behind. Blocks."""
        plan = self.plan
        blocked = plan.edited or plan.lost or plan.unpicked or plan.uncertain or plan.held
        is_done = (plan.begun or plan.redoes) and not blocked
        if not (files or is_done):
            outcome = t("undo.none_restored") if blocked or plan.occupied else t("undo.no_edits")
            lines = filter(None, [outcome, *self.warnings, self.further])
            return Notice("\n".join(lines), "warning" if blocked else "info")
        result = carry_out(checkpoints, plan.since, files, plan.redoes)
        if result.refusal:
            return Notice(t(self._own("undo.no_room"), cause=result.refusal), "error")
        report = self._report(result, files) if files else [t("undo.already"), *self._heads]
        if not plan.redoes and any(change.deletes for change in _as_changes(result.restored)):
            report.append(t("undo.redo_in_original") if forks else t("undo.redo_hint"))
        return Notice("\n".join(report), "error" if result.failed else "info")

    def _report(self, result: UndoResult, files: list[Restore]) -> list[str]:
        plan, done = self.plan, {file.path for file in result.restored}
        went_further = files != plan.files
        shared = done.intersection(plan.unpicked if went_further else ())
        whole = _as_changes([file for file in result.restored if file.path not in shared])
        groups = _grouped(whole, self._root)
        lines = [t(f"undo.did_{verb}", paths=listed(names)) for verb, names in groups.items()]
        notes = {
            self._own("undo.unpicked"): sorted(shared),
            "undo.left": result.edited + [path for path in plan.unpicked if path not in done],
            "undo.partly": [path for path in plan.unpicked if path in done - shared],
            "undo.occupied": result.occupied,
            "undo.uncertain_left": [] if files == plan.with_uncertain else plan.uncertain,
        }
        lines += self._lines(notes)
        for path, cause in list(result.failed.items())[:_MOST_FAILURES]:
            name = shown_path(path, self._root)
            lines.append(t(self._own("undo.failed"), path=name, cause=cause))
        lines += self._lines({"undo.failed_too": list(result.failed)[_MOST_FAILURES:]})
        return lines + self._obstacles(done)

    def _obstacles(self, done: set[str]) -> list[str]:
        """What the choice that restored these paths did not undo."""
        plan = self.plan
        notes = {
            "undo.left": plan.edited,
            "undo.partly": plan.partly,
            "undo.held": [path for path in plan.held if path not in done],
            "undo.occupied": [path for path in plan.occupied if path not in done],
            "undo.repositories": [path for path in plan.repositories if path not in done],
            "undo.lost": plan.lost,
        }
        return self._lines(notes) + self._uncovered + self._heads

    def _own(self, key: str) -> str:
        return _IN_A_REDO[key] if self.plan.redoes else key

    def _lines(self, notes: dict[str, list[str]]) -> list[str]:
        return [
            t(key, paths=listed([shown_path(path, self._root) for path in paths]))
            for key, paths in notes.items()
            if paths
        ]


def _as_changes(files: list[Restore], uncertain: Iterable[str] = ()) -> list[PathChange]:
    doubted = set(uncertain)
    return summarised([PathChange(f.path, f.now, f.then, f.path in doubted) for f in files])


def _grouped(changes: list[PathChange], root: str) -> dict[str, list[str]]:
    """Their names, by what happens to them."""
    groups: dict[str, list[PathChange]] = {"delete": [], "rename": [], "restore": []}
    for change in changes:
        verb = "delete" if change.deletes else "rename" if change.source else "restore"
        groups[verb].append(change)
    return {verb: names_of(own, root) for verb, own in groups.items() if own}


def preview_turns(checkpoints: Checkpoints, count: int, places: Places) -> UndoPreview:
    """Of the last `count` turns that have not been undone. Blocks."""
    history = checkpoints.history()
    if count < 1:
        raise MoqiError(t("undo.usage"))
    if not (prompts := turns(history)[-count:]):
        raise MoqiError(t("undo.nothing"))
    preview = preview_since(checkpoints, prompts[0].at, places)
    preview.title = t("undo.title", count=len(prompts), prompt=shortened(prompts[0].text))
    changed = [at for at, record in enumerate(history) if isinstance(record, Changed)]
    if changed and changed[-1] < position(history, prompts[0].at):
        preview.further = t("undo.further", count=len(turns(history[changed[-1] :])) + 1)
    return preview


def preview_since(checkpoints: Checkpoints, since: float, places: Places) -> UndoPreview:
    """Blocks."""
    return UndoPreview(checkpoints, plan_undo(checkpoints, since, unpick), places)


def preview_redo(checkpoints: Checkpoints, count: int, places: Places) -> UndoPreview:
    """Of the last `count` undos. Blocks."""
    if count < 1:
        raise MoqiError(t("redo.usage"))
    if (plan := plan_redo(checkpoints, count, unpick)) is None:
        raise MoqiError(t("redo.nothing"))
    prompts = (r for r in checkpoints.history() if isinstance(r, Prompted) and r.at == plan.since)
    text = shortened(next((prompt.text for prompt in prompts), ""))
    title = t("redo.title", count=len(plan.redoes), prompt=text)
    if plan.since in plan.redoes:
        title = t("redo.taken_back", count=len(plan.redoes))
    return UndoPreview(checkpoints, plan, places, title)


def turn_count(argument: str) -> int:
    """What follows `/undo`, `/redo` or `/rewind`. It is 0, which all refuse, for anything but a
    number."""
    if not argument:
        return 1
    return int(argument) if argument.isdecimal() and len(argument) < 7 else 0
