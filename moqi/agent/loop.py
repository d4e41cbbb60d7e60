"""The agent loop: ask the model, run its calls, and go round until it answers."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from moqi.agent.answers import Flaw, flaw_of
from moqi.agent.calls import StepResults
from moqi.agent.stuck import StuckWatch
from moqi.errors import MoqiError
from moqi.protocol.messages import AssistantMessage
from moqi.text.language import t

_LONG = 50_000  # characters of a reply; more are judged in a thread


async def run_loop(
    next_reply: Callable[[], Awaitable[AssistantMessage]],
    run_calls: Callable[[AssistantMessage], Awaitable[StepResults]],
    take_steering: Callable[[], bool],
    tell: Callable[[str], None],
    tools: Collection[str] = (),
    is_answer: Callable[[str], bool] | None = None,
) -> None:
    """One turn. Cancel it to interrupt. Raises `MoqiError` when the model fails or is stuck.

    `is_answer` knows the JSON that a script has asked for, which may look like a call.
    """
    watch = StuckWatch()
    take_steering()
    while True:
        reply = await next_reply()
        if reply.stop == "refusal":  # a filter stopped it, so its calls may be incomplete
            raise MoqiError(t("agent.refused"))
        ran = await run_calls(reply)
        flaw = None
        if not ran.results:
            judge = partial(_flaw, reply, tools, is_answer)
            flaw = await asyncio.to_thread(judge) if len(reply.text) > _LONG else judge()
        if take_steering():
            watch = StuckWatch()
            if flaw == "written_call":  # or the model would take it to have run
                tell(watch.correct(flaw))
        elif flaw:
            tell(watch.correct(flaw))
        elif not ran.results or ran.hand_back:
            return
        elif warning := watch.see(reply, ran.results, ran.broken):
            tell(warning)


def _flaw(
    reply: AssistantMessage, tools: Collection[str], is_answer: Callable[[str], bool] | None
) -> Flaw | None:
    flaw = flaw_of(reply, tools)
    return None if flaw == "written_call" and is_answer and is_answer(reply.text) else flaw
