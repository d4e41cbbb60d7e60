"""The first prompt and those after it: sending, a new line, and what the first reply needs."""

import threading
import time

from moqi.app.composer import Composer
from moqi.app.registry import action, on
from moqi.app.sending import Sender
from moqi.app.services import shared
from moqi.app.tabs import Tab
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.host import collector
from moqi.launch.session import Session
from moqi.protocol.events import ModelChanged, TurnStarted
from moqi.protocol.ops import SetModel
from moqi.providers import http
from moqi.providers.catalog import Catalog


@action("send", "enter", group="chat")
def send(tab: Tab, sender: Sender) -> None:
    sender.send_draft(tab)


@action("newline", "shift+enter", "alt+enter", "ctrl+j", group="edit")
def newline(composer: Composer) -> None:
    composer.key("enter")


@on("start")
def require_model(tab: Tab, options: Options, settings: Settings) -> None:
    if tab.session.suspended:
        tab.session.require_settings()
    if tab.accepts(SetModel) and not tab.agent and not tab.transcript.latest(ModelChanged):
        Catalog(options, settings).model()  # raises what is wrong


@shared
class Problems:
    def __init__(self) -> None:
        self.shown: set[str] = set()


@on("start", TurnStarted)
def show_problems(settings: Settings, session: Session, problems: Problems) -> None:
    """The features before this one have read their settings by now."""
    for problem in (*settings.problems, *session.settings.problems):
        if problem not in problems.shown:
            problems.shown.add(problem)
            session.notify(problem, "warning")


@on("start")
def send_first_prompt(options: Options, tab: Tab, sender: Sender) -> None:
    if options.prompt:
        tab.composer.editor.set_text(options.prompt)
        sender.send_draft(tab)


@on("start")
def warm_up() -> None:
    """Load what the first reply needs while the user types."""

    def load() -> None:
        try:
            http.warm()
        finally:
            collector.release("start")
        time.sleep(0.05)  # a prompt that was typed ahead goes out first
        from moqi.render.markdown import document

        document.warm()

    threading.Thread(target=load, daemon=True).start()
