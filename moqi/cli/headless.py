"""`moqi -p`: one task with no UI. The answer goes to stdout, and progress to stderr."""

import asyncio
import contextlib
import select
import signal
import sys
from typing import Any, BinaryIO

from msgspec.structs import replace

from moqi.cli.arguments import script_flags
from moqi.cli.reports import JsonReport, Report, TextReport, say
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.errors import MoqiError, UsageError
from moqi.host import clock, collector
from moqi.host.captured_output import claim_stdout
from moqi.host.decode import Decoded, decode
from moqi.launch.screenless import open_screenless
from moqi.launch.session import Session, requested_session
from moqi.permissions.places import Places
from moqi.permissions.rules import read_rules
from moqi.protocol.base import Event, Op, latest
from moqi.protocol.events import LiveNotice, ModeChanged, ModelChanged, TurnEnded
from moqi.protocol.messages import Attachment, UserMessage
from moqi.protocol.ops import Compact, Interrupt, Prompt, SetPlan
from moqi.protocol.scripts import LimitReached, PromptForJson
from moqi.providers import http
from moqi.text.clean import scrub
from moqi.text.encodings import encoding_warning
from moqi.text.language import t

LARGEST_INPUT = 10 * 1024 * 1024
PATIENCE = 3  # seconds of a silent pipe before saying what moqi waits for
LOADING = 0.5  # seconds, by which the first request has imported what it needs

FAILED, USAGE, SIGNALLED = 1, 2, 128
STATUS = {"done": 0, "failed": FAILED, "interrupted": SIGNALLED + signal.SIGINT}


def run(options: Options, json: bool = False) -> int:
    """The exit status. Every error is reported here."""
    try:
        if sys.stdout is None:
            raise UsageError(t("headless.no_stdout"))
        schema = _schema(options.schema)
        message = _message(scrub(options.prompt))
        return clock.run(_run(options, message, schema, claim_stdout(), json))
    except MoqiError as error:
        say(f"moqi: {error}")
        return USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        return STATUS["interrupted"]


def _schema(path: str) -> dict[str, Any] | None:
    if not path:
        return None
    from moqi.agent.json_schema import read_schema

    return read_schema(path)


def _message(prompt: str) -> UserMessage:
    piped = _piped_text()
    if warning := encoding_warning("stdin", piped):
        say(warning)
    caveats = [Attachment("", piped.caveat)] if piped.caveat else []
    if not piped.text.strip():
        if not prompt.strip():
            raise UsageError(t("headless.no_prompt"))
        return UserMessage(prompt)
    if prompt.strip():
        return UserMessage(prompt, [Attachment("stdin", piped.text), *caveats])
    return UserMessage(piped.text.strip(), caveats)


def _piped_text() -> Decoded:
    if sys.stdin is None or sys.stdin.isatty():
        return Decoded("")
    try:
        if not select.select([sys.stdin], [], [], PATIENCE)[0]:
            say(t("headless.waiting_for_stdin"))
        data = sys.stdin.buffer.read(LARGEST_INPUT + 1)
    except OSError:  # nohup leaves stdin open for writing only
        return Decoded("")
    if len(data) > LARGEST_INPUT:
        raise UsageError(t("headless.stdin_too_large", limit=LARGEST_INPUT >> 20))
    if (decoded := decode(data)) is None:
        raise UsageError(t("headless.stdin_binary"))
    return decoded


def _with_mentions(message: UserMessage, session: Session, anywhere: bool) -> UserMessage:
    """Scripts build prompts from other people's text, so `@` attaches only what the model could
    have read without asking."""
    from moqi.editor.mentions import find_mentions, gather, located

    places = Places(session.cwd, read_rules(session.settings).secrets)
    allowed = []
    for mention in find_mentions(message.text, session.cwd):
        if anywhere or places.is_open(located(mention.path, session.cwd)):
            allowed.append(message.text[mention.start : mention.end])
        else:
            say(t("headless.not_attached", path=mention.path))
    found = gather(" ".join(allowed), session.cwd)
    for warning in found.warnings:
        say(warning)
    return replace(
        message, attachments=found.attachments + message.attachments, images=found.images
    )


async def _run(
    options: Options, message: UserMessage, schema: dict[str, Any] | None, out: BinaryIO, json: bool
) -> int:
    asyncio.get_running_loop().call_later(LOADING, collector.release, "start")
    settings = Settings(options.cwd)
    session_id = requested_session(options)
    if options.continue_last and not session_id:
        say(t("headless.nothing_to_continue"))
    session = open_screenless(options, settings, say, session_id=session_id, attended=False)
    try:
        session.require_own_agent(*script_flags(options))
        if "@" in options.prompt:
            message = _with_mentions(message, session, options.permissions == "full")
        header, only_json = session.journal.header, schema is not None
        report = JsonReport(out, header) if json else TextReport(out, only_json=only_json)
        return await HeadlessTurn(session, report, schema).run(message, options.prompt)
    finally:
        await session.close()
        await http.close()
        for problem in dict.fromkeys(settings.problems + session.settings.problems):
            say(problem)
        if session.journal.header.origin and session.journal.saved:
            say(t("headless.worktree", folder=session.cwd))


class HeadlessTurn:
    """One turn. A signal or a closed stdout interrupts it, and it still ends in good order."""

    def __init__(
        self, session: Session, report: Report, schema: dict[str, Any] | None = None
    ) -> None:
        self._session = session
        self._schema = schema
        self._is_limited = False
        self._report = report
        self._ended: asyncio.Future[TurnEnded] = asyncio.get_running_loop().create_future()
        self._sent = False
        self._status = 0

    async def run(self, message: UserMessage, typed: str = "") -> int:
        """`typed` is the part of the message that was not piped in."""
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                loop.add_signal_handler(number, self._stop, SIGNALLED + number)
        self._session.journal.listen(self._hear)
        self._session.start()
        try:
            await self._session.require_price()
            message = await self._session.with_mcp(message, typed)
        except MoqiError:
            if not self._status:  # else a signal stopped the wait
                raise
        if self._status:
            return self._status
        self._sent = True
        with contextlib.ExitStack() as afterwards:
            self._session.submit(self._opening(message, afterwards))
            ended = await self._ended
        if self._is_limited:
            say(t("limits.resume", command=f'moqi -p --resume {self._session.journal.id} "…"'))
        if ended.outcome == "failed" and self._session.settings.broken():
            return self._status or USAGE
        return self._status or STATUS[ended.outcome]

    def _opening(self, message: UserMessage, afterwards: contextlib.ExitStack) -> Op:
        """`/compact` and `/plan TASK` work as in the app, but plan mode ends with the task: a
        script has no other way to leave it."""
        backend = self._session.backend
        command, *rest = message.text.split(maxsplit=1)
        if command == "/compact" and backend.accepts(Compact):
            if self._schema is not None:
                raise UsageError(t("schema.not_for_compact"))
            return Compact("".join(rest))
        if command != "/plan" or not backend.accepts(SetPlan):
            return self._prompt(message)
        mode = latest(self._session.journal.events, ModeChanged)
        afterwards.callback(backend.submit, SetPlan(bool(mode and mode.plan)))
        backend.submit(SetPlan(True))
        return self._prompt(replace(message, text="".join(rest)))

    def _prompt(self, message: UserMessage) -> Prompt:
        return (
            Prompt(message) if self._schema is None else PromptForJson(message, schema=self._schema)
        )

    def _hear(self, event: Event) -> None:
        # A start may close a turn that a crash left open, which is no part of this task.
        if not self._sent and not isinstance(event, LiveNotice | ModelChanged | ModeChanged):
            return
        if self._ended.done():
            return
        try:
            self._report(event)
        except OSError as error:
            self._lose_output(error)
        self._is_limited |= isinstance(event, LimitReached)
        if isinstance(event, TurnEnded):
            self._ended.set_result(event)

    def _lose_output(self, cause: OSError) -> None:
        self._report = lambda _: None
        if isinstance(cause, BrokenPipeError):
            self._stop(SIGNALLED + signal.SIGPIPE)
        else:
            say(f"moqi: {t('headless.cannot_write', cause=cause.strerror)}")
            self._stop(FAILED)

    def _stop(self, status: int) -> None:
        self._status = self._status or status
        self._session.submit(Interrupt())
