"""`/undo`, `/redo` and `/rewind`: take back what the agent changed."""

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from moqi.app.flash import Flash
from moqi.app.panels.decision import Decision, PanelChoice, card_under, remarks
from moqi.app.panels.item import Item
from moqi.app.panels.modals import Modals
from moqi.app.panels.picker import Picker
from moqi.app.registry import command
from moqi.app.tabs import Tabs
from moqi.launch import forking, undoing
from moqi.launch.session import Session
from moqi.protocol.messages import UserMessage
from moqi.store.timeline import excerpt
from moqi.text.amounts import age
from moqi.text.clean import clean
from moqi.text.language import t
from moqi.text.rows import Row
from moqi.text.wrap import wrap

if TYPE_CHECKING:
    from moqi.launch.undo_preview import UndoPreview
    from moqi.store.restoring import Restore


@command("undo")
async def undo(argument: str, session: Session, modals: Modals) -> None:
    """`/undo 3` goes back three turns."""
    from moqi.launch.undo_preview import turn_count

    await _restore(await undoing.preview_undo(session, turn_count(argument)), session, modals)


@command("redo", yields=True)
async def redo(argument: str, session: Session, modals: Modals) -> None:
    """`/redo 3` reverses the last three undos."""
    from moqi.launch.undo_preview import turn_count

    await _restore(await undoing.preview_redo(session, turn_count(argument)), session, modals)


async def _restore(preview: "UndoPreview", session: Session, modals: Modals) -> None:
    files = await choose_files(preview, preview.title, t("picker.cancel"), modals)
    if files or preview.empty:
        await undoing.restore(session, preview, files or [])


@command("rewind")
async def rewind(session: Session, modals: Modals, tabs: Tabs, flash: Flash) -> None:
    items = [
        Item(prompt, excerpt(prompt.text), aside=age(time.time() - prompt.at))
        for prompt in reversed(forking.rewind_points(session))
    ]
    note = t("branches.rewind_note")
    picker = Picker(t("branches.rewind_title"), items, note=note, preview=_whole_prompt)
    if not (prompt := await modals.ask(picker)):
        return
    preview = await undoing.preview_rewind(session, prompt)
    files = await choose_files(preview, t("branches.restore"), t("branches.keep_files"), modals)
    if files is None:
        return
    composer = tabs.add(await forking.rewind(session, prompt, preview, files)).composer
    composer.load(prompt.command or prompt.text)
    for image in prompt.images:
        composer.attach(image)
    flash(t("branches.rewound"))


def _whole_prompt(prompt: UserMessage, width: int) -> list[Row]:
    return wrap([("muted", clean(prompt.text[:1000]))], width)


async def choose_files(
    preview: "UndoPreview", title: str, leave: str, modals: Modals
) -> "list[Restore] | None":
    """`leave` is the label for touching nothing. None if the user backed out."""
    if preview.empty:
        return []
    choices = [PanelChoice(each.files, each.label, each.short) for each in preview.choices]
    # Touching a file that someone else has edited is never the default.
    choices.insert(len(choices) if preview.plan.files else 0, PanelChoice([], leave))
    lay_out = partial(preview_rows, preview)
    return await modals.ask(Decision(title, lay_out, choices, leave=t("picker.back")))


def preview_rows(preview: "UndoPreview", cells: int) -> Sequence[Row]:
    head = [row for line in preview.summary for row in wrap([("", line)], cells)]
    return card_under(head + remarks(preview.warnings, cells), preview.card, cells)
