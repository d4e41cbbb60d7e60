"""A model behind an HTTP service: each reply is a few attempts, the last of which counts."""

import asyncio
import importlib
import random
from collections.abc import Awaitable, Callable
from typing import Literal, cast

from moqi.config.options import Api
from moqi.errors import MoqiError
from moqi.protocol.base import Emit
from moqi.protocol.events import AccountStopped
from moqi.protocol.messages import AssistantMessage
from moqi.protocol.model import ModelError, ModelInfo, Request, Retrying
from moqi.providers.credentials import listed, other_accounts
from moqi.providers.endings import stop_of
from moqi.providers.endpoint import Endpoint
from moqi.providers.failures import Failure, KeyRefused, QuotaReached
from moqi.providers.keys import saved_keys
from moqi.providers.ollama import ContextWindow
from moqi.providers.partial import PartialReply
from moqi.providers.presets import Provider
from moqi.providers.prices import HOUR, CacheTerms, cache_terms, cost
from moqi.providers.probe import probe
from moqi.providers.profile import Profile
from moqi.providers.stream import stream_reply, watched
from moqi.providers.wire import Wire
from moqi.text.language import t


def wire_of(api: Api) -> Wire:
    """Each format is a module of its name, imported when it is first spoken."""
    return cast(Wire, importlib.import_module(f"moqi.providers.{api}").WIRE)


async def try_key(endpoint: Endpoint) -> None:
    """For a service with no list of models. An empty request costs nothing, and is found to be
    empty only once its key has passed. Raises Failure."""
    provider = endpoint.provider
    path = provider.reply_path.replace("{model}", provider.model) or wire_of(provider.api).path
    try:
        await endpoint.fetch(path, {})
    except Failure as failure:
        if failure.kind == "key" or failure.status not in (400, 404, 422):
            raise


FIRST_DELAY = 0.5  # seconds; it doubles each time
LIMIT_FACTOR = 4  # so that five retries outlast a rate limit's window of a minute
LONGEST_DELAY = 60
# At most, for each kind of failure.
_RETRIES = {"passing": 100, "limited": 100, "unreachable": 2, "stalled": 1}
_ADAPTABLE = ("rejected", "missing", "passing", "oversize")


class ServedModel:
    def __init__(self, profile: Profile, connect: Callable[[], Awaitable[Endpoint]]) -> None:
        self._profile = profile
        self._connect = connect  # asked each time, so that a new key applies at once
        self._window: ContextWindow | None = None
        self.is_local = profile.provider.local  # or, once asked, it has answered as such servers do
        self._probed = not profile.needs_probe

    @property
    def info(self) -> ModelInfo:
        return self._profile.info

    @property
    def has_known_efforts(self) -> bool:
        return bool(self._profile.facts.efforts)

    @property
    def cache_terms(self) -> CacheTerms | None:
        """None if it has no known price."""
        price = self._profile.facts.price
        return cache_terms(price, self._cache_lifetime) if price and price.input else None

    @property
    def _cache_lifetime(self) -> float | None:
        """Known only for Claude. Others that speak its format may keep a prompt for longer."""
        provider, id = self._profile.provider, self._profile.id
        if not provider.marks_cache(id):
            return None
        return HOUR if provider.cache == "1h" else 300 if "claude" in id else None

    def warm(self) -> None:
        """Begin what its first request would wait for. Nothing is sent."""
        if self._profile.provider.base_url.startswith("https:"):
            from moqi.providers import certificates

            asyncio.get_running_loop().run_in_executor(None, certificates.warm)

    async def has_price(self) -> bool:
        """It may ask the server, whose list can hold the price. Raises `MoqiError`."""
        if not (self._profile.facts.price or self._probed):
            endpoint = await self._connect()
            try:
                await self._learn(endpoint)
            except Failure as failure:
                raise endpoint.explain(failure) from None
        return self._profile.facts.price is not None

    async def complete(self, request: Request, emit: Emit) -> AssistantMessage:
        try:
            return await self._with_retries(request, emit)
        except (KeyRefused, QuotaReached) as error:
            raise _with_way_out(error, self._profile.provider, emit) from None
        except ModelError:
            raise
        except MoqiError as error:
            raise ModelError(str(error)) from error

    async def complete_once(self, request: Request) -> AssistantMessage:
        """For a request that hardly matters: it is not retried, and its refusal changes nothing
        about later ones. Raises `MoqiError`."""
        endpoint, partial = await self._connect(), PartialReply(lambda _: None)
        try:
            return await self._attempt(endpoint, request, partial, lambda _: None)
        except Failure as failure:
            raise endpoint.explain(failure) from None

    async def _with_retries(self, request: Request, emit: Emit) -> AssistantMessage:
        retry = 0
        while True:
            endpoint = await self._connect()
            partial = PartialReply(emit)
            try:
                async with watched(partial, endpoint.provider.idle_timeout):
                    return await self._attempt(endpoint, request, partial, emit)
            except Failure as failure:
                refused = failure.kind in _ADAPTABLE and not partial.started
                if refused and _adapt(self._profile, failure, request, emit):
                    continue
                retry += 1
                allowed = min(_RETRIES.get(failure.kind, 0), endpoint.provider.retries)
                # A retry would void the text, and the user has had minutes to read it.
                if retry > allowed or (failure.kind == "stalled" and partial.has_text):
                    raise endpoint.explain(failure) from None
                delay = _backoff(failure, retry) if failure.wait is None else failure.wait
                emit(Retrying(failure.reason(), retry, allowed, delay))
            await asyncio.sleep(delay)

    async def _attempt(
        self, endpoint: Endpoint, request: Request, partial: PartialReply, emit: Emit
    ) -> AssistantMessage:
        profile, api = self._profile, self._profile.provider.api
        await self._learn(endpoint)
        await profile.catch_up(request, wire_of(api), emit)
        ask = profile.ask(request, wire_of(api).effort_field, emit)
        if self._window and self._window.size:
            room = await self._window.room(endpoint, ask)
            ask.cap = min(room, profile.facts.output or room)
        await stream_reply(endpoint, wire_of(api), ask, partial)
        profile.accepted(emit)
        reply = partial.message(profile.info.name, api, stop_of(partial))
        if usage := reply.usage:
            if ask.cap and usage.output >= ask.cap:  # Ollama and llama.cpp call this "completed"
                reply.stop = "length"
            if usage.cache_write and usage.cache_write_1h is None and self._cache_lifetime == HOUR:
                usage.cache_write_1h = usage.cache_write  # a gateway may give only the sum
            if usage.cost is None and (price := profile.facts.price):
                usage.cost = cost(price, usage, reply.at)
            if self._window:
                self._window.note(ask, usage.input)
        self._check(reply)
        return reply

    async def _learn(self, endpoint: Endpoint) -> None:
        profile = self._profile
        if not self._probed:
            found = await probe(endpoint, profile.id)
            profile.id, profile.listed = found.model, found.facts or profile.listed
            self._window = ContextWindow() if found.is_ollama else None
            self._probed = found.settled
            self.is_local = self.is_local or found.is_local
        if self._window:
            await self._window.measure(endpoint, profile.id)
            profile.window = self._window.size

    def _check(self, reply: AssistantMessage) -> None:
        """Raises the failures that come dressed as a success."""
        usage, context = reply.usage, self.info.context
        if usage and context:
            choked = reply.stop == "length" and not reply.parts and usage.input >= context * 0.99
            if choked or (self._profile.provider.silent_overflow and usage.input > context):
                raise Failure("overflow", f"{usage.input} / {context}")
        if reply.stop == "end" and not reply.parts and not (usage and usage.output):
            raise Failure("passing", t("failure.empty"))


def _with_way_out(error: ModelError, provider: Provider, emit: Emit) -> ModelError:
    """Another account is named, and never used unasked."""
    others = other_accounts(provider, saved_keys())
    if others or provider.issuer:
        why: Literal["limit", "refused"] = "limit" if isinstance(error, QuotaReached) else "refused"
        emit(AccountStopped(provider.name, provider.account, why))
    return type(error)(t("account.others", error=error, names=listed(others))) if others else error


def _backoff(failure: Failure, retry: int) -> float:
    first = FIRST_DELAY * LIMIT_FACTOR if failure.kind == "limited" else FIRST_DELAY
    return min(first * 2.0 ** (retry - 1) * random.uniform(1, 1.1), LONGEST_DELAY)


def _adapt(profile: Profile, failure: Failure, request: Request, emit: Emit) -> bool:
    """Change what the service complains of. False if it names nothing left to change."""
    from moqi.providers.concessions import RefusedRequest

    return RefusedRequest(profile, failure, request, emit).concede()
