"""All that is known of one model, and the request that suits it.

Presets and lists are never complete. When a service refuses a feature, `adapt` learns to do
without it, so that one image or one stale signature cannot block a session for good.
"""

import asyncio
import re
import time

from msgspec import structs

from moqi.protocol.base import Emit
from moqi.protocol.events import Notice
from moqi.protocol.messages import AssistantMessage
from moqi.protocol.model import ModelInfo, Request
from moqi.providers.effort import USUAL, effort_settings
from moqi.providers.failures import Failure
from moqi.providers.history import Audience, History
from moqi.providers.presets import Facts, Provider, overlay
from moqi.providers.tokens import estimate
from moqi.providers.wire import Ask, Wire
from moqi.text.language import t

NO_TOOLS = "You have no tools in this session. Answer in words, and do not pretend to run any."
USUAL_CAP = 16_384  # for Messages, which demands a cap, when the model's own is unknown
LEAST_CAP = 1024
SLICE = 400  # messages
HISTORIES = 10  # a session, its side requests, and the subagents that may run at once

_UNSUPPORTED = re.compile(r"support|requires")  # some servers say this with a 404 or a 500
_NO_TOOLS = re.compile(
    r"not support (tool|function)|support tool use|(tool|function).{0,20} not (supported|enabled)"
    r"|--enable-auto-tool-choice|requires --jinja"
)
_STALE_REPLAY = re.compile(
    r"different conversation|signature|encrypted.content|following item|required 'reasoning'"
    r"|reasoning\w*.{0,20}(unsupported|not permitted)"
)
# The service's own items, damaged on their way here or in the log, can always be rebuilt.
_BAD_HISTORY = re.compile(
    r"tool.(call|use)|call.id|malformed|empty|whitespace|(input|messages)[.\[]\d"
)
_NO_IMAGES = re.compile(r"image|vision|multimodal|multi-modal")
_WANTS_REASONING = re.compile(
    r"reasoning_content.*(passed back|missing)|missing.*reasoning_content"
)
_NO_EFFORT = re.compile(r"reasoning|thinking|effort|output_config|encrypted.content")


class Profile:
    def __init__(self, provider: Provider, id: str, listed: Facts | None, limit: int = 0) -> None:
        self.provider = provider
        self.id = id
        self.listed = listed  # what the server says
        self.window = 0  # a size that the server enforces by forgetting
        self._limit = Facts(context=limit or None)
        self._refused = Facts()
        self._replay_since = 0.0
        self._told_no_tools = False
        self._histories: dict[str, History] = {}  # by session, the most recent last

    @property
    def facts(self) -> Facts:
        provider, id = self.provider, self.id
        own = provider.models.get(id)
        return overlay(
            provider, provider.known.get(id), self.listed, own, self._limit, self._refused
        )

    @property
    def info(self) -> ModelInfo:
        facts = self.facts
        return ModelInfo(
            self.provider.name,
            self.id,
            context=min(filter(None, (facts.context, self.window)), default=0),
            images=facts.images is not False,
            efforts=list(USUAL if facts.efforts is None else facts.efforts),
        )

    def ask(self, request: Request, effort_field: str, emit: Emit) -> Ask:
        provider, info, able = self.provider, self.info, self.facts.tools is not False
        system = request.system
        if request.tools and not able:
            system = f"{system}\n\n{NO_TOOLS}".lstrip()
            if not self._told_no_tools:
                self._told_no_tools = True
                emit(Notice(t("provider.no_tools", model=self.id), "warning"))
        audience = Audience(info.name, provider.api, info.images, able, self._replay_since)
        history = self._history(request, audience)
        turns = history.repair(request.messages)
        return Ask(
            provider,
            self.id,
            system,
            turns,
            history.encoded,
            request.tools if able else [],
            request.session_id,
            effort_settings(provider, effort_field, request.effort, info.efforts) | provider.body,
            self._cap(request, history.tokens, info.context),
        )

    async def catch_up(self, request: Request, wire: Wire, emit: Emit) -> None:
        """Encode a long history that is new here, as after a resume, a slice at a time."""
        history, messages = self._histories.get(request.session_id), request.messages
        known = history.messages if history else []
        start = len(known) if known[:1] == messages[:1] else 0
        for end in range(start + SLICE, len(messages), SLICE):
            so_far = structs.replace(request, messages=messages[:end])
            wire.body(self.ask(so_far, wire.effort_field, emit))
            await asyncio.sleep(0)

    def adapt(self, failure: Failure, request: Request, emit: Emit) -> bool:
        """Change what the service complains of. False if it names nothing left to change."""
        # The model's own name may hold a word such as "vision" or "thinking".
        complaint = re.sub(rf"\b{re.escape(self.id.lower())}\b", "it", failure.detail.lower())
        if failure.kind != "rejected" and not _UNSUPPORTED.search(complaint):
            return False
        provider, info = self.provider, self.info
        if _NO_TOOLS.search(complaint) and request.tools and self.facts.tools is not False:
            self._refused.tools = False
        elif _WANTS_REASONING.search(complaint) and provider.reasoning_replay != "always":
            self.provider = structs.replace(provider, reasoning_replay="always")
            self._histories.clear()
        elif _STALE_REPLAY.search(complaint) and self._replays(request):
            self._replay_since = time.time()
        elif _NO_IMAGES.search(complaint) and info.images and _has_images(request):
            self._refused.images = False
            emit(Notice(t("provider.no_images", model=self.id), "warning"))
        elif (
            _NO_EFFORT.search(complaint) and info.efforts and (request.effort or provider.thinking)
        ):
            self._refused.efforts = []
            if request.effort:
                emit(Notice(t("provider.no_effort", model=self.id), "warning"))
        elif _BAD_HISTORY.search(complaint) and self._replays(request):
            self._replay_since = time.time()
        else:
            return False
        return True

    def _history(self, request: Request, audience: Audience) -> History:
        history = self._histories.pop(request.session_id, None)
        if history is None or not history.leads_to(request.messages, audience):
            history = History(audience)
        self._histories[request.session_id] = history
        if len(self._histories) > HISTORIES:
            del self._histories[next(iter(self._histories))]
        return history

    def _replays(self, request: Request) -> bool:
        replies = (message for message in request.messages if isinstance(message, AssistantMessage))
        return any(reply.replay and reply.at >= self._replay_since for reply in replies)

    def _cap(self, request: Request, message_tokens: int, context: int) -> int:
        """The model's longest reply, or less: some services want prompt and cap to fit together."""
        cap = self.facts.output or 0
        if self.provider.api == "messages":
            cap = cap or USUAL_CAP
        elif not self.provider.output_field:
            return 0
        if cap and context:
            prompt = estimate(structs.replace(request, messages=[])) + message_tokens
            cap = min(cap, max(context - prompt - max(prompt // 4, 4096), LEAST_CAP))
        return cap


def _has_images(request: Request) -> bool:
    return any(not isinstance(one, AssistantMessage) and one.images for one in request.messages)
