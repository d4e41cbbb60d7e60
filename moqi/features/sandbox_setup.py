"""Before a switch to auto: offers to install bubblewrap, or says why there can be no sandbox."""

import asyncio
from typing import TYPE_CHECKING

from moqi.app.panels.decision import Decision, PanelChoice, card_under
from moqi.app.sending import stop_turn
from moqi.app.tabs import Tab
from moqi.app.terminal import Terminal
from moqi.errors import MoqiError
from moqi.permissions.places import Places
from moqi.protocol.cards import CommandCard
from moqi.text.language import t
from moqi.text.wrap import wrap

if TYPE_CHECKING:
    from moqi.permissions.availability import SandboxState
    from moqi.setup.install import InstallStep


async def auto_detail(tab: Tab) -> str:
    """What choosing auto would mean here, in a few words. Empty if it cannot be had."""
    state = await _state(tab)
    if state == "missing" and await _install_step():
        return t("approval.auto_installs")
    return t("approval.auto_detail") if state == "ready" else ""


async def has_sandbox(tab: Tab) -> bool:
    return await _state(tab) == "ready"


async def provide_sandbox(tab: Tab, terminal: Terminal) -> bool:
    """Whether there is a sandbox by the end. If not, the user has declined, or been told why."""
    if (state := await _state(tab)) == "missing" and (step := await _install_step()):
        if not await _agrees(tab, step) or not await _install(tab, terminal, step):
            return False
        state = await _state(tab)
    if state != "ready":
        from moqi.permissions.availability import advice

        tab.session.notify("\n".join(filter(None, advice(state))), "warning")
    return state == "ready"


async def _state(tab: Tab) -> "SandboxState":
    def probe() -> "SandboxState":
        from moqi.permissions.availability import sandbox_state

        return sandbox_state(Places(tab.cwd))

    return await asyncio.to_thread(probe)


async def _install_step() -> "InstallStep | None":
    from moqi.setup.install import plan
    from moqi.setup.packages import BUBBLEWRAP

    try:
        return (await plan([BUBBLEWRAP], can_ask_password=True))[0]
    except MoqiError:
        return None


async def _agrees(tab: Tab, step: "InstallStep") -> bool:
    question = Decision(
        t("bubblewrap.install"),
        lambda cells: card_under(
            wrap([("", t("bubblewrap.why"))], cells), CommandCard(step.command), cells
        ),
        [PanelChoice(True, t("bubblewrap.yes")), PanelChoice(False, t("bubblewrap.no"))],
        leave=t("picker.back"),
        draft=lambda: tab.composer.text,  # so that an `enter` too many installs nothing
    )
    question.on_stop = lambda: stop_turn(tab)
    return bool(await tab.modals.ask(question))


async def _install(tab: Tab, terminal: Terminal, step: "InstallStep") -> bool:
    from moqi.setup.install import run_attached

    try:
        with terminal.handed_over():
            print(f"\n$ {step.command}", flush=True)
            await asyncio.to_thread(run_attached, step)
    except MoqiError as error:
        tab.session.notify(f"{error}\n{step.command}", "warning")
        return False
    return True
