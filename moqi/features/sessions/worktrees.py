"""`/worktree` starts work in a checkout of its own, and `/merge` brings it back."""

import asyncio
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from moqi.app.clipboard import Copier
from moqi.app.flash import Flash
from moqi.app.keyboard import Keyboard
from moqi.app.panels.decision import Decision, PanelChoice, remarks
from moqi.app.panels.line_input import LineInput
from moqi.app.registry import command
from moqi.app.tabs import Tab, Tabs
from moqi.app.tasks import Tasks
from moqi.launch import merging
from moqi.protocol.base import Event
from moqi.protocol.events import Notice, TurnEnded
from moqi.protocol.messages import UserMessage
from moqi.protocol.ops import Prompt
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.listed import listed
from moqi.text.rows import BLANK, Row, clip, pad, shorten_start, width
from moqi.text.wrap import wrap

if TYPE_CHECKING:
    from moqi.launch.merge_preview import MergePreview

Step = Literal["merge", "resolve", "diff", "message", "cancel"]

_MOST_COMMITS = 10
_LONGEST_HOLD = 30  # seconds, since a hook may hang


@command("worktree", costly=True, yields=True)
def worktree(
    argument: str, tab: Tab, tabs: Tabs, tasks: Tasks, keyboard: Keyboard, flash: Flash
) -> None:
    """What is typed while git works is meant for the new tab, so the keys wait for it."""

    async def open_tab() -> None:
        flash(t("worktree.making"), seconds=_LONGEST_HOLD)
        tabs.add(await tab.session.worktree(argument))
        flash.clear()

    async def wait() -> None:
        await asyncio.wait([opening], timeout=_LONGEST_HOLD)

    opening = tasks.start(open_tab())
    keyboard.hold(tasks.start(wait()))


@command("merge", costly=True, yields=True)
async def merge(argument: str, tab: Tab, tabs: Tabs, flash: Flash, copier: Copier) -> None:
    """The argument is a branch to merge into, in place of the one that the work came from. Once
    the agent has resolved conflicts, the preview comes back by itself."""
    session, unprompted = tab.session, False
    flash(t("merge.comparing"), seconds=_LONGEST_HOLD)
    preview = await merging.preview_merge(session, argument)
    flash.clear()
    while not preview.plan.empty:
        step = await _choose(preview, tab, tabs, copier, unprompted)
        if step == "merge":
            await _offer_removal(preview, await merging.merge(session, preview), tab, tabs)
        if step != "resolve":
            return
        prompt = await merging.start_resolving(session, preview)
        if prompt and not await _run_turn(prompt, tab):
            session.notify(t("merge.paused"))
            return
        preview, unprompted = await merging.preview_merge(session, argument), prompt is not None
    await _offer_removal(preview, Notice("\n".join(preview.warnings)), tab, tabs)


async def _run_turn(prompt: UserMessage, tab: Tab) -> bool:
    """Whether it went well, with any that the user queued behind it."""
    endings: asyncio.Queue[TurnEnded] = asyncio.Queue()

    def hear(event: Event) -> None:
        if isinstance(event, TurnEnded):
            endings.put_nowait(event)

    stop_listening = tab.journal.listen(hear)
    try:
        tab.submit(Prompt(prompt, "queue"))
        tab.viewport.top = None
        ended = await endings.get()
        while tab.transcript.running:
            ended = await endings.get()
        return ended.outcome == "done"
    finally:
        stop_listening()


async def _choose(
    preview: "MergePreview", tab: Tab, tabs: Tabs, copier: Copier, unprompted: bool
) -> Step | None:
    title = t("merge.title", branch=preview.branch, target=preview.target)
    warnings, checkout = preview.warnings, preview.plan.target.checkout
    if checkout and any(Path(each.cwd).is_relative_to(checkout) for each in tabs.busy):
        warnings.append(t("merge.others_at_work", target=preview.target))
    while True:
        panel = Decision(
            title,
            lambda cells: _preview_rows(preview, warnings, cells),
            _choices(preview),
            leave=t("picker.back"),
            draft=(lambda: tab.composer.text) if unprompted else None,
        )
        step, unprompted = await tab.modals.ask(panel, behind=unprompted), False
        if step == "diff":
            await _show_diff(title, preview, tab, copier)
        elif step == "message":
            typed = await tab.modals.ask(LineInput(t("merge.message_title"), preview.message))
            preview.message = typed or preview.message
        else:
            return step


def _choices(preview: "MergePreview") -> list[PanelChoice[Step]]:
    plan = preview.plan
    choices: list[PanelChoice[Step]] = []
    if preview.ready:
        choices.append(PanelChoice("merge", t("merge.yes", target=preview.target)))
    elif preview.conflicts:
        detail = t("merge.resolve_detail", target=preview.target)
        choices.append(PanelChoice("resolve", t("merge.resolve"), detail=detail))
    elif preview.needs_resolving:
        choices.append(PanelChoice("resolve", t("merge.try", target=preview.target)))
    can_go_on = bool(choices)
    choices.append(PanelChoice("diff", t("merge.see_diff")))
    if can_go_on and plan.uncommitted and len(plan.parents) == 1:
        choices.append(PanelChoice("message", t("merge.change_message")))
    return [*choices, PanelChoice("cancel", t("merge.not_now"))]


def _preview_rows(preview: "MergePreview", warnings: list[str], cells: int) -> list[Row]:
    plan, commits, files = preview.plan, preview.commits, preview.files
    rows = remarks(warnings, cells)
    if preview.ready:
        rows = [*wrap([("success", "✓ "), ("", t("merge.clean"))], cells), *rows]
    rows.append(BLANK)
    if len(plan.parents) > 1:
        said = t("merge.paused") if plan.unresolved else t("merge.resolution")
        rows += wrap([("", said)], cells)
    elif plan.uncommitted:
        text = t("merge.uncommitted", count=len(plan.uncommitted), message=preview.message)
        rows += wrap([("", text)], cells)
    if commits:
        rows.append((("", t("merge.commits", count=len(commits))),))
    for name, _, subject in (each.partition(" ") for each in commits[:_MOST_COMMITS]):
        rows.append(clip((("muted", f"  {name} "), ("", subject)), cells))
    if len(commits) > _MOST_COMMITS:
        rows.append((("muted", "  …"),))
    totals = _counts(sum(each.added for each in files), sum(each.removed for each in files))
    rows += [BLANK, (("", t("merge.files", count=len(files))), *totals)]
    column = min(max((width(each.path) for each in files), default=0), max(cells - 16, 8))
    conflicts = set(preview.conflicts)
    for path, added, removed in files:
        mark = ("warning", "! ") if path in conflicts else ("", "  ")
        label = pad((("", shorten_start(path, column)),), column)
        rows.append(clip((mark, *label, *_counts(added, removed)), cells))
    return rows


def _counts(added: int, removed: int) -> Row:
    spans = (
        ("success", f" +{added}" if added else ""),
        ("error", f" -{removed}" if removed else ""),
    )
    return (("", " "), *spans)


async def _show_diff(title: str, preview: "MergePreview", tab: Tab, copier: Copier) -> None:
    from moqi.app.diffs.screen import DiffScreen
    from moqi.launch.review.repository import changes_between

    plan, places = preview.plan, tab.session.places()
    compared = (str(plan.root), plan.start, plan.result or plan.tree, places)
    load = partial(asyncio.to_thread, changes_between, *compared)
    await tab.modals.ask(DiffScreen(title, load, copier, preview.warnings))


async def _offer_removal(preview: "MergePreview", report: Notice, tab: Tab, tabs: Tabs) -> None:
    from moqi.store.worktree import lost_with, remove_worktree

    header, root = tab.journal.header, preview.plan.root
    lost = await asyncio.to_thread(lost_with, header)
    inside = [each for each in tabs.all if Path(each.cwd).is_relative_to(root)]
    if lost is None or any(each.busy for each in inside):
        said = [report.text] if preview.plan.empty else []
        tab.session.notify("\n".join([*said, t("merge.stays")]))
        return
    lines = [report.text, ""] if preview.plan.empty else []
    lines.append(t("merge.remove_note", count=len(inside)))
    warning = t("merge.remove_ignored", names=one_line(listed(lost))) if lost else ""
    panel = Decision(
        t("merge.remove_title"),
        lambda cells: [*wrap([("", "\n".join(lines))], cells), *remarks([warning], cells)],
        [PanelChoice(False, t("merge.keep")), PanelChoice(True, t("merge.remove"))],
        leave=t("merge.keep_short"),
    )
    if not await tab.modals.ask(panel):
        return
    home = next((each for each in tabs.all if each.cwd == header.origin), None)
    for each in inside:
        tabs.close(each)
    if home and home in tabs.all:
        tabs.show(home)
    session = tabs.current.session
    if not preview.plan.empty:  # the way back must outlast the tab that it was told in
        session.notify(report.text)
    await tabs.closed()
    removed = await asyncio.to_thread(remove_worktree, header, confirmed=True)
    session.notify(t("merge.removed") if removed else t("merge.not_removed", path=root))
