"""A session's page notes, as its Events leave them, and how they are put to a model."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from moqi.host.paged import of_kind
from moqi.protocol.base import Event
from moqi.protocol.messages import Attachment, UserMessage
from moqi.protocol.tools import NoteState, PageNoted, PageNoteMarked
from moqi.text.language import t
from moqi.tools.web.config import untrusted

MOST_PICTURES = 8  # in one message
HOW_TO_FINISH = (
    "The user made each page note by pointing at an element in a browser. Change the source, check "
    "the result in the page if you can, and then mark the note fixed with `page_notes`."
)


class Note(NamedTuple):
    made: PageNoted
    state: NoteState = "saved"
    reply: str = ""

    @property
    def id(self) -> int:
        return self.made.id

    @property
    def is_shared(self) -> bool:
        """Whether the agent may read it."""
        return self.state in ("queued", "sent", "fixed")


def notes_in(events: Sequence[Event]) -> dict[int, Note]:
    """By number, oldest first."""
    notes: dict[int, Note] = {}
    for event in of_kind(events, PageNoted, PageNoteMarked):
        if isinstance(event, PageNoted):
            notes[event.id] = Note(event)
        elif isinstance(event, PageNoteMarked) and event.id in notes:
            notes[event.id] = Note(notes[event.id].made, event.state, event.reply)
    return {id: note for id, note in notes.items() if note.state != "deleted"}


def next_id(events: Sequence[Event]) -> int:
    """A deleted note's number is not used again, since the model may remember it."""
    return 1 + max((event.id for event in of_kind(events, PageNoted)), default=0)


def about(note: PageNoted) -> str:
    """All that came from the page, which chose even its own address and class names."""
    lines = [f"page: {note.url}", f"selector: {note.selector}", *note.facts]
    return untrusted(re.sub(r"(?i)<(?=/?\s*attachment)", "&lt;", "\n".join(lines)))


def as_prompt(notes: Sequence[Note], *, sees: bool, has_tool: bool) -> UserMessage:
    """Its text is only the user's words. It never starts with them, or `/` would be a command."""
    made = [note.made for note in notes]
    pictures = [each.picture for each in made if each.picture and sees][:MOST_PICTURES]
    attachments = []
    for each in made:
        text = about(each)
        if each.picture in pictures:
            place = pictures.index(each.picture) + 1
            text += f" So is picture {place}, in which moqi has outlined the element."
        attachments.append(Attachment(t("notes.attachment", id=each.id), text))
    if has_tool:
        attachments.append(Attachment("", HOW_TO_FINISH))
    words = "\n".join(t("notes.prompt", id=each.id, words=each.text) for each in made)
    return UserMessage(words, attachments, pictures)
