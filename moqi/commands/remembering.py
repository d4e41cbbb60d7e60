"""Keeps a choice for later runs, and shows what is wrong with the settings."""

from collections.abc import Callable

from moqi.chat.flash import Flash
from moqi.chat.transcript import Transcript
from moqi.commands.table import on, service
from moqi.config.settings import Settings
from moqi.launch.session import Session
from moqi.protocol.events import LiveNotice, TurnStarted
from moqi.text.language import t

Remember = Callable[[str, object], None]


@service
def remember(settings: Settings, flash: Flash) -> Remember:
    def keep(key: str, value: object) -> None:
        try:
            settings.remember(key, value)
        except OSError as error:
            flash(t("app.not_remembered", cause=error.strerror), "warning")

    return keep


@service
def problems_shown() -> set[str]:
    return set()


@on("start", TurnStarted)
async def show_problems(
    settings: Settings, session: Session, transcript: Transcript, problems_shown: set[str]
) -> None:
    """Async, so that it runs after the other hooks have read their settings."""
    for problem in (*settings.problems, *session.settings.problems):
        if problem not in problems_shown:
            problems_shown.add(problem)
            transcript.apply(LiveNotice(problem, "warning"))
