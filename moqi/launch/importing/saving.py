"""A log becomes a stored session: whole, with its secrets hidden, or not at all."""

import hashlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from moqi.errors import MoqiError
from moqi.host.files import write_atomic
from moqi.launch.importing import own
from moqi.launch.importing.finding import is_users, learn_secrets, locate, recognise
from moqi.launch.importing.records import BadLog
from moqi.protocol.agent import Note
from moqi.protocol.base import Event, to_json
from moqi.protocol.cards import DiffCard, ReadCard
from moqi.protocol.events import Notice, ToolStarted, UntrustedEntered
from moqi.protocol.messages import AssistantMessage, ToolResult, UserMessage
from moqi.store.paths import is_stored, log_path
from moqi.store.records import VERSION, Header, encode
from moqi.store.timeline import excerpt, given_name, turn_starts
from moqi.text.clean import one_line
from moqi.text.language import t
from moqi.text.redact import Redactor

MOVED = (
    "The conversation so far was imported from {program}. From here on, use only the tools that "
    "you are offered. Its background commands are gone, and files may have changed: read a file "
    "again before you edit it."
)


class Imported(NamedTuple):
    id: str  # the session's
    program: str
    title: str
    cwd: str
    prompts: int
    new: bool  # False if it had been imported already, in which case nothing was written
    warning: str = ""  # why it does not work in the log's folder


def import_log(file_or_id: str, cwd: str, *, here: bool = False) -> Imported:
    """The session works in the log's folder if the log is the user's own, and otherwise or with
    `here`, in `cwd`: a stranger's could name the home folder. Raises `MoqiError`."""
    path = locate(file_or_id, cwd)
    source, origin = recognise(path)
    exists = os.path.isabs(origin.folder) and os.path.isdir(origin.folder)
    folder = os.path.realpath(cwd)
    is_elsewhere = not (here or (exists and os.path.realpath(origin.folder) == folder))
    if is_elsewhere and exists and is_users(path):
        folder, is_elsewhere = os.path.realpath(origin.folder), False
    for each in {folder, origin.folder if exists else folder}:
        learn_secrets(each)
    redact = Redactor()
    with redact.in_force():
        events = source.events(path)
    _shorten_paths(events, origin.folder)
    if not (prompts := turn_starts(events)):
        raise BadLog("empty", path)
    id = _id(folder, events)
    title = excerpt(redact(given_name(events) or prompts[0][1].text))
    done = Imported(id, source.NAME, title, folder, len(prompts), not is_stored(id))
    if is_elsewhere and (old := one_line(redact(origin.folder))[:200]):
        key = "importing.not_there" if exists else "agent.folder_gone"
        done = done._replace(warning=t(key, old=old, new=folder))
    if done.new:
        header = Header(moqi=VERSION, id=id, cwd=folder, created=origin.created or events[0].at)
        # A log does not show all that its session read. This is first, where no rewind cuts it off.
        events.insert(0, UntrustedEntered("/import", at=events[0].at))
        events.append(Note(MOVED.format(program="a log" if source is own else source.NAME)))
        events.append(Notice(t("importing.notice", program=source.NAME, folder=folder)))
        _write(header, map(redact, _drained(events)))
    return done


def _shorten_paths(events: Sequence[Event], folder: str) -> None:
    """Rows name a file from the workspace's root, as moqi's own do."""
    root = os.path.join(folder, "")
    for event in events if len(root) > 1 else ():
        match event:
            case ToolStarted() if event.name != "bash":
                event.title = event.title.removeprefix(root)
            case ToolResult(card=ReadCard() as card):
                card.path = card.path.removeprefix(root)
            case ToolResult(card=DiffCard(files=files)):
                for file in files:
                    file.path = " → ".join(p.removeprefix(root) for p in file.path.split(" → "))


def _id(folder: str, events: Sequence[Event]) -> str:
    """The same for the same conversation, wherever its log lies and whatever it is called."""
    digest = hashlib.sha256(os.fsencode(folder))
    for event in events:
        if isinstance(event, UserMessage | AssistantMessage):
            digest.update(to_json([event.at, event.text]))
    return digest.hexdigest()[:12]


def _drained(events: list[Event]) -> Iterator[Event]:
    """Each is let go once it has been used, so that a log is never in memory twice."""
    events.reverse()
    while events:
        yield events.pop()


def _write(header: Header, events: Iterable[Event]) -> None:
    path, log = log_path(header.id), io.BytesIO()
    log.writelines(map(encode, itertools.chain[Header | Event]([header], events)))
    try:
        write_atomic(path, log.getvalue(), sync=True)
    except OSError as error:
        cause = error.strerror
        raise MoqiError(t("importing.not_saved", folder=path.parent, cause=cause)) from error
