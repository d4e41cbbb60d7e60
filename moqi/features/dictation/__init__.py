"""Dictating into the composer, and answering an approval by voice.

Nothing spoken is sent, since a misheard prompt should not start work.
"""

import asyncio
import importlib

from moqi.app import slots
from moqi.app.flash import Flash
from moqi.app.keymap import Keymap
from moqi.app.panels.modals import Modals
from moqi.app.panels.unprompted import Unprompted
from moqi.app.registry import action, on
from moqi.app.tabs import Tab, Tabs
from moqi.app.terminal import Redraw
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.features.approvals import ApprovalPanel
from moqi.features.dictation.state import Dictation, language_names
from moqi.features.extras import Installing
from moqi.render import chrome
from moqi.render.motion import redraw_in, spinner
from moqi.text.language import t
from moqi.text.rows import Row

_BARS = "▁▂▃▄▅▆▇█"
_METER_CELLS = 12


def _can_dictate(dictation: Dictation, modals: Modals) -> bool:
    """A list or an input line that the user opened keeps its keys."""
    return dictation.is_on or modals.top is None or isinstance(modals.top, Unprompted)


@action("dictate", "ctrl+v", group="edit", when=_can_dictate, over_modals=True)
def dictate(
    dictation: Dictation,
    tab: Tab,
    tabs: Tabs,
    options: Options,
    settings: Settings,
    installing: Installing,
    flash: Flash,
    redraw: Redraw,
) -> None:
    panel = _panel_to_answer(tab.modals.top)

    async def run() -> None:
        await asyncio.to_thread(importlib.import_module, f"{__name__}.running")
        from moqi.features.dictation.running import Takes

        takes = Takes(dictation, tabs, options, settings, installing, flash, redraw)
        await (takes.answer(panel) if panel else takes.write(tab))

    def start() -> None:
        dictation.start(run, answering=panel is not None)
        redraw()

    dictation.press(start)


def _is_recording(dictation: Dictation) -> bool:
    return dictation.is_on


@action(
    "cancel_dictation",
    "esc",
    "ctrl+c",
    group="edit",
    when=_is_recording,
    over_modals=True,
)
def cancel_dictation(dictation: Dictation, flash: Flash) -> None:
    dictation.cancel(throw_away=True)
    flash(t("voice.cancelled"))


@on("exit")
async def close_microphone(dictation: Dictation) -> None:
    await dictation.close()


def _panel_to_answer(top: object) -> ApprovalPanel | None:
    """One that appeared just as the key went down is not what the user means to talk to."""
    return top if isinstance(top, ApprovalPanel) and (top.listening or top.drafting) else None


@slots.fact
def recording(dictation: Dictation) -> Row | None:
    if not dictation.is_on:
        return None
    take = dictation.take
    language = language_names(take.live.language) if take else ""
    heard: Row = (("muted", f" {language}"),) if language else ()
    if not take or take.phase != "listening":
        is_opening = not take or take.phase == "opening"
        doing = t("voice.opening") if is_opening else t("voice.transcribing")
        return (("accent", f"{spinner()} {doing}"), *heard)
    redraw_in(0.1)
    minutes, seconds = divmod(int(take.sound.seconds), 60)
    heights = (round(loud * (len(_BARS) - 1)) for loud in take.sound.loudness(_METER_CELLS))
    meter = (("accent" if height else "frame", _BARS[height]) for height in heights)
    return (("error", "● "), ("", f"{minutes}:{seconds:02} "), *meter, *heard)


@slots.hint
def recording_keys(dictation: Dictation, keymap: Keymap) -> list[Row]:
    if not dictation.is_on:
        return []
    cancel = (keymap.label("cancel_dictation"), t("voice.cancel"))
    if dictation.stopped or (dictation.take and dictation.take.phase == "transcribing"):
        return chrome.hints(cancel)
    done = t("voice.done_answering") if dictation.answering else t("voice.done")
    key = t("voice.release") if dictation.key.is_held else keymap.label("dictate")
    return chrome.hints((key, done), cancel)
