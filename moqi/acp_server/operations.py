"""An editor's slash commands: undo, redo, fork, rewind, rename, trust, memory and learn."""

import time
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from moqi.acp_server.asking import Request, choose
from moqi.acp_server.updates import shown
from moqi.launch import forking, undoing
from moqi.launch.session import Session
from moqi.launch.trust import verdict_notice
from moqi.protocol.asks import ask_id
from moqi.protocol.base import latest
from moqi.protocol.cards import Card, ReadCard, TextCard
from moqi.protocol.events import Notice
from moqi.protocol.rpc import Json
from moqi.text.language import t

if TYPE_CHECKING:
    from moqi.launch.undo_preview import UndoPreview
    from moqi.store.restoring import Restore


class EditorLink(NamedTuple):
    request: Request
    send: Callable[[Json], None]

    async def ask(
        self, title: str, notes: Sequence[str], card: Card, labels: Sequence[str]
    ) -> int | None:
        """Which label the user chose, if any. The last is the one that declines."""
        from moqi.render.source import card_source, fenced

        body = "\n\n".join([*notes, fenced(card_source(card))])
        call = {"toolCallId": ask_id(), "title": title, **shown(TextCard(body, markdown=True), "")}
        self.send({"sessionUpdate": "tool_call", "kind": "other", "status": "pending", **call})
        options = [
            {"optionId": str(at), "name": name, "kind": "allow_once"}
            for at, name in enumerate(labels)
        ]
        options[-1]["kind"] = "reject_once"
        try:
            chosen = await choose(call, options, self.request)
        finally:
            done = {"toolCallId": call["toolCallId"], "status": "completed"}
            self.send({"sessionUpdate": "tool_call_update", **done})
        return next((at for at in range(len(labels)) if str(at) == chosen), None)


async def _choose_files(
    preview: "UndoPreview", title: str, leave: str, client: EditorLink
) -> "list[Restore] | None":
    if preview.empty:
        return []
    choices = [*((each.label, each.files) for each in preview.choices), (leave, [])]
    notes = [*preview.summary, *preview.warnings]
    at = await client.ask(title, notes, preview.card, [label for label, _ in choices])
    return None if at is None else choices[at][1]


async def _undo(session: Session, argument: str, client: EditorLink) -> None:
    from moqi.launch.undo_preview import turn_count

    await _restore(await undoing.preview_undo(session, turn_count(argument)), session, client)


async def _redo(session: Session, argument: str, client: EditorLink) -> None:
    from moqi.launch.undo_preview import turn_count

    await _restore(await undoing.preview_redo(session, turn_count(argument)), session, client)


async def _restore(preview: "UndoPreview", session: Session, client: EditorLink) -> None:
    files = await _choose_files(preview, preview.title, t("picker.cancel"), client)
    if files or preview.empty:
        await undoing.restore(session, preview, files or [])


async def _rewind(session: Session, argument: str, client: EditorLink) -> None:
    from moqi.launch.undo_preview import turn_count

    prompt = forking.rewind_point(session, turn_count(argument))
    preview = await undoing.preview_rewind(session, prompt)
    files = await _choose_files(preview, t("branches.restore"), t("branches.keep_files"), client)
    if files is not None:
        asked = time.time()
        forked = await forking.rewind(session, prompt, preview, files)
        # The editor stays with this session, so it would never hear the report in the fork.
        if (report := latest(forked.journal.events, Notice)) and report.at >= asked:
            session.notify(report.text, report.level)
        await _store(forked, session)


async def _fork(session: Session, argument: str, client: EditorLink) -> None:
    await _store(await forking.fork(session), session)


async def _store(forked: Session, original: Session) -> None:
    """ACP has no way for an agent to open a session in the editor, so the user is told of it."""
    title = forked.transcript.title
    await forked.close()
    original.notify(t("acp.forked", title=title, id=forked.journal.id))


async def _rename(session: Session, argument: str, client: EditorLink) -> None:
    session.rename(argument)


async def _trust(session: Session, argument: str, client: EditorLink) -> None:
    if not (files := [*session.project_files(), *session.chaining_files()]):
        session.notify(t("trust.nothing"))
    for file in files:
        title, labels = file.title, [t("trust.yes"), t("trust.no")]
        at = await client.ask(title, [file.risk], ReadCard(file.name, file.text), labels)
        if at is not None:
            session.trust(file, trusted := at == 0)
            if trusted != file.trusted:
                session.notify(verdict_notice(file, trusted))
                if file.is_settings:
                    session.notify(t("acp.next_session"))


async def _memory(session: Session, argument: str, client: EditorLink) -> None:
    from moqi.acp_server.memory import show_memory

    await show_memory(session, argument)


async def _learn(session: Session, argument: str, client: EditorLink) -> None:
    from moqi.acp_server.memory import review_lesson

    await review_lesson(session, argument, client.ask)


OPERATIONS: dict[str, Callable[[Session, str, EditorLink], Coroutine[Any, Any, None]]] = {
    "undo": _undo,
    "redo": _redo,
    "rewind": _rewind,
    "fork": _fork,
    "rename": _rename,
    "trust": _trust,
    "memory": _memory,
    "learn": _learn,
}
