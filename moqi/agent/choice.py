"""Which model answers, and with what effort."""

import contextlib
from collections.abc import Sequence

from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.errors import MoqiError
from moqi.protocol.base import Emit, Event, latest
from moqi.protocol.events import LiveNotice, ModelChanged
from moqi.protocol.model import Model
from moqi.providers.catalog import Catalog
from moqi.providers.effort import checked_effort
from moqi.text.language import t


class ModelChoice:
    """A flag wins; then a resumed session keeps its own model; then the default applies."""

    def __init__(
        self, options: Options, settings: Settings, past: Sequence[Event], emit: Emit
    ) -> None:
        last = latest(past, ModelChanged)
        self.effort = options.effort or (last.effort if last else settings.get("effort", str, ""))
        self.catalog = Catalog(options, settings)
        self._options, self._settings = options, settings
        self._emit = emit
        self._name = last.model.name if last and not (options.model or options.base_url) else ""
        self._model: Model | None = None
        self.last = last
        self._announced = False

    def start(self) -> None:
        """Announce the model, if there is one."""
        with contextlib.suppress(MoqiError):
            self._model = self._resolve()
            self._announce(self._model)

    def current(self) -> Model:
        """Raises `MoqiError` while there is none. It looks again each time, so a key that
        arrives later just works."""
        if self._model is None:
            self.reread()
            self._model = self._resolve()
        self._announce(self._model)
        return self._model

    def reread(self) -> Catalog:
        """The settings may have gained a provider, from a login or a project newly trusted."""
        self.catalog = Catalog(self._options, self._settings)
        return self.catalog

    def secrets(self) -> set[str]:
        return self.catalog.secrets()

    def choose(self, name: str) -> None:
        self._model = self.reread().model(name)
        self._name = self._model.info.name
        self._announce(self._model)

    def set_effort(self, effort: str) -> None:
        model = self.current()
        self.effort = checked_effort(effort)
        self._announce(model)

    def _resolve(self) -> Model:
        try:
            model = self.catalog.model(self._name)
        except MoqiError:
            if not self._name:
                raise
            model = self.catalog.model()
            text = t("agent.model_replaced", old=self._name, new=model.info.name)
            self._emit(LiveNotice(text, "warning"))
        self._name = model.info.name
        return model

    def _announce(self, model: Model) -> None:
        info, last = model.info, self.last
        if last and last.model.name == info.name and not info.context:
            info = last.model  # what was learnt of it before, until a request teaches it again
        if not (self._announced and last and (last.model, last.effort) == (info, self.effort)):
            self._announced, self.last = True, ModelChanged(info, self.effort)
            self._emit(self.last)
