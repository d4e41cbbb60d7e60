"""Which model answers, and with what effort."""

import contextlib
import copy
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.errors import MoqiError, UsageError
from moqi.protocol.base import Emit, Event, latest
from moqi.protocol.events import LiveNotice, ModelChanged, ServedAt
from moqi.protocol.model import Request
from moqi.providers import resuming
from moqi.providers.accounts import accounts_in, checked_name
from moqi.providers.available import NoModel, SignInNeeded
from moqi.providers.catalog import Catalog
from moqi.providers.credentials import account_names, is_personal, listed
from moqi.providers.effort import checked_effort
from moqi.providers.keys import saved_keys
from moqi.providers.model import ServedModel
from moqi.providers.presets import CUSTOM, Provider
from moqi.providers.urls import without_credentials
from moqi.text.language import t
from moqi.tools.keys import guard_keys


class ModelChoice:
    """A flag wins; then a resumed session keeps its own model; then the default applies."""

    def __init__(
        self, options: Options, settings: Settings, past: Sequence[Event], emit: Emit
    ) -> None:
        last = latest(past, ModelChanged)
        self.effort = options.effort or (last.effort if last else settings.get("effort", str, ""))
        self._name = _own_model(last, options)
        self._kept: ServedAt | None = None  # the session's `--base-url`, if no flag repeats it
        if last and last.model.provider == CUSTOM and resuming.is_usable(last.served_at):
            if not options.base_url:
                self._kept = last.served_at
                # Beside a base URL, `--model` could not name another provider's model.
                self._name, options = options.model or self._name, replace(options, model="")
            options = resuming.resumed(options, last.served_at)
        self._options, self._settings = options, settings
        self._accounts = accounts_in(past)  # replaced whole
        self._flagged = checked_name(options.account) if options.account else None
        self.reread()
        self._emit = emit
        self._model: ServedModel | None = None
        self._provider: Provider | None = None  # as the settings gave it when `_model` was made
        self.last = last
        self._announced = False
        self.amend: Callable[[Request], Awaitable[Request]] = _unchanged  # for every request

    def start(self) -> None:
        """Announce the model, if there is one."""
        with contextlib.suppress(MoqiError):
            self._model = self._resolve()
            self._announce(self._model)
            self._model.warm()

    def current(self) -> ServedModel:
        """Raises `MoqiError` while there is none. It looks again each time, so a key that
        arrives later just works."""
        self._settings.require()
        if self._model is None or self._provider_changed(self._model):
            if self._model and self.last:
                self._name = self.last.model.name
            self._model = None  # a failure must not leave the old address in use
            self.reread()
            self._model = self._resolve()
        elif self._provider and is_personal(self._provider):
            self.catalog.require_access(self._provider)  # it may have been signed out meanwhile
        self._announce(self._model)
        return self._model

    def reread(self) -> Catalog:
        """The settings may have gained a provider, from a login or a project newly trusted."""
        custom_key = self._kept is None or resuming.has_same_key(self._kept)
        self.catalog = Catalog(
            self._options, self._settings, custom_key=custom_key, accounts=self._accounts
        )
        return self.catalog

    def for_subagent(self, emit: Emit) -> "ModelChoice":
        """A copy on the same model and account, which announces its changes to `emit`."""
        other = copy.copy(self)
        other._emit, other._announced = emit, False
        return other

    def secrets(self) -> set[str]:
        return self.catalog.secrets()

    def choose(self, name: str) -> None:
        self._model = self.reread().model(name)
        self._flagged = None
        self._take(self._model)
        self._announce(self._model)

    def choose_account(self, name: str, account: str) -> None:
        """For that provider's models, of which the one in use may be one."""
        self.catalog.require_access(self.catalog.provider(name, account))
        self._pin(name, account)
        if self.last and self.last.model.provider == name:
            self.choose(self.last.model.name)

    def set_effort(self, effort: str) -> None:
        model = self.current()
        self.effort = checked_effort(effort)
        self._announce(model)

    def _resolve(self) -> ServedModel:
        self._settings.require()
        last = self.last
        own = last if last and last.model.name == self._name else None
        if own:
            self._check_address(own)
        if self._flagged is not None:
            self._follow_flag(self._flagged)
        try:
            model = self.catalog.model(self._name)
        except SignInNeeded:
            raise
        except NoModel:
            provider = self.catalog.providers.get(own.model.provider) if own else None
            if not (provider and provider.public):
                raise
            model = self.catalog.model()
            text = t("agent.model_replaced", old=self._name, new=model.info.name)
            self._emit(LiveNotice(text, "warning"))
        self._take(model)
        return model

    def _follow_flag(self, account: str) -> None:
        """With no model named, a provider that has such an account comes before the default."""
        provider, saved = self.catalog.provider_for(self._name), saved_keys()
        if not (self._name or self._options.model or self._options.base_url):
            having = (one for one in self.catalog.in_use() if account in account_names(one, saved))
            if account not in account_names(provider, saved):
                provider = next(having, provider)
                self._name = provider.name
        if account not in (names := account_names(provider, saved)):
            words = "account.unknown" if names else "account.none"
            raise UsageError(t(words, service=provider.title, names=listed(names)))
        self._pin(provider.name, account)
        self._flagged = None

    def _pin(self, name: str, account: str) -> None:
        """From now on the session stays on it, whichever account new sessions get."""
        if self._accounts.get(name) != account:
            self._accounts = self._accounts | {name: account}
            self.catalog = self.catalog.on_accounts(self._accounts)

    def _take(self, model: ServedModel) -> None:
        self._name = model.info.name
        self._provider = self.catalog.provider(model.info.provider)
        self._pin(self._provider.name, self._provider.account)
        if self._provider.template:  # a cloud's key is moqi's from now on
            guard_keys(self.catalog, self._settings)

    def _provider_changed(self, model: ServedModel) -> bool:
        """The user may mend or remove its table while the session is open."""
        return self.catalog.providers.get(model.info.provider) != self._provider

    def _check_address(self, last: ModelChanged) -> None:
        """A conversation held with a private server goes to no other unless the user says so."""
        name = last.model.provider
        if name == CUSTOM:
            return  # the catalog says what is missing
        if self.catalog.provider(name).public and last.served_at:
            raise NoModel(t("provider.address_gone", url=last.served_at.base_url))

    def _announce(self, model: ServedModel) -> None:
        info, last = model.info, self.last
        if last and last.model.name == info.name and not info.context:
            info = last.model  # what was learnt of it before, until a request teaches it again
        account = self._accounts.get(info.provider, "")
        now = ModelChanged(info, self.effort, self._served_at(info.provider), account)
        if self._announced and last and replace(last, at=now.at) == now:
            return
        is_new = not (self._announced and last and last.model.provider == info.provider)
        self._announced, self.last = True, now
        self._emit(now)
        if is_new and (caution := self._caution(info.provider)):
            self._emit(LiveNotice(caution, "warning"))

    def _served_at(self, name: str) -> ServedAt | None:
        if name == CUSTOM:
            now = resuming.served_at(self._options)
            if kept := self._kept:  # what it was given before still holds for the next run
                return replace(now, key_digest=kept.key_digest, login=kept.login)
            return now
        provider = self.catalog.providers.get(name)
        if provider and provider.address_variable:
            return ServedAt(without_credentials(provider.base_url), provider.api)
        return None

    def _caution(self, name: str) -> str:
        if name == CUSTOM and self._kept:
            return resuming.what_is_missing(self._kept)
        provider = self.catalog.providers.get(name)
        if provider and provider.listed_tools_only:
            return t("provider.listed_tools_only", service=provider.title)
        return ""


def _own_model(last: ModelChanged | None, options: Options) -> str:
    """The name of the session's model, unless a flag replaces it."""
    if last is None or options.model:
        return ""
    if options.base_url:
        past = last.served_at
        moved = past and past.base_url != resuming.served_at(options).base_url
        if moved or last.model.provider != CUSTOM:
            return ""
    return last.model.name


async def _unchanged(request: Request) -> Request:
    return request
