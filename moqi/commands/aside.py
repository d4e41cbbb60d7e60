"""`/btw`: a side question, which neither stops the turn nor enters the conversation."""

from moqi.chat.aside import AsidePanel
from moqi.chat.modals import Modals
from moqi.chat.tabs import Tab
from moqi.commands.sending import with_files
from moqi.commands.table import command, on
from moqi.errors import MoqiError
from moqi.protocol.agent import AsideDelta, AsideEnded, AskAside
from moqi.store.prompts import Draft
from moqi.text.language import t


@command("btw", op=AskAside)
async def btw(tab: Tab, argument: str, draft: Draft) -> None:
    if not argument:
        raise MoqiError(t("aside.usage"))
    try:
        question, warnings = await with_files(draft, tab.cwd)
        tab.submit(AskAside(question))
    except MoqiError:
        tab.composer.load(f"/btw {draft.text}")
        raise
    await tab.modals.ask(AsidePanel(draft.text.strip(), warnings))
    tab.submit(AskAside())


@on(AsideDelta, AsideEnded)
def show_aside(modals: Modals, event: AsideDelta | AsideEnded) -> None:
    if isinstance(panel := modals.top, AsidePanel):
        panel.apply(event)
