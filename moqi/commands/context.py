"""What is in the model's context, and what it costs: `/compact`, `/skills` and `/usage`."""

from moqi.chat.flash import LONG, Flash
from moqi.chat.pager import Pager
from moqi.chat.picker import Item, Picker
from moqi.chat.tabs import Tab
from moqi.commands.table import action, command
from moqi.host.files import place
from moqi.protocol.agent import ListCommands
from moqi.protocol.events import CommandsChanged
from moqi.protocol.ops import Compact
from moqi.text.amounts import short_count
from moqi.text.language import t


@command("compact", op=Compact)
def compact(tab: Tab, argument: str) -> None:
    tab.submit(Compact(argument))
    tab.viewport.top = None


@action("compact", "ctrl+x", group="chat")
def compact_key(tab: Tab) -> None:
    compact(tab, "")


@command("skills", op=ListCommands)
async def skills(tab: Tab, flash: Flash) -> None:
    """Choosing one starts a draft with it, since most take arguments."""
    tab.submit(ListCommands())
    known = tab.transcript.latest(CommandsChanged)
    items = [
        Item(each.name, f"/{each.name}", each.description, _group(each.name))
        for each in sorted(known.commands if known else [], key=lambda each: _group(each.name))
    ]
    if not items:
        where = {kind: place("config", kind) for kind in ("skills", "prompts")}
        flash(t("skills.none", **where), seconds=LONG)
    elif name := await tab.modals.ask(Picker(t("skills.title"), items)):
        tab.composer.load(f"/{name} ")


def _group(name: str) -> str:
    return t("skills.skills") if name.startswith("skill:") else t("skills.templates")


@command("usage")
async def usage(tab: Tab, flash: Flash) -> None:
    from moqi.chat.usage import tallies, usage_rows

    parts, total = tallies(tab.journal.events)
    if not parts:
        flash(t("usage.none"))
        return
    used, size = tab.transcript.meter.context_used, tab.transcript.meter.context_size
    fill = f" / {short_count(size)} ({used / size:.0%})" if size else ""
    context = t("usage.context", fill=short_count(used) + fill)
    await tab.modals.ask(Pager(t("usage.title"), lambda at: usage_rows(parts, total, context, at)))
