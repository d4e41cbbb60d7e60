"""`/reload`: takes in changed files with no restart. A part that is broken stays as it was."""

from typing import Any

from moqi.agent.extensions import Extensions
from moqi.app.appearance import Appearance
from moqi.app.display import Display, no_such_detail, switch
from moqi.app.keymap import Keymap
from moqi.app.registry import command
from moqi.app.tabs import Tab, Tabs
from moqi.config.options import Options
from moqi.config.settings import Settings
from moqi.config.theme import DEFAULT
from moqi.errors import MoqiError
from moqi.features.plugins import AppFront
from moqi.plugins.finding import load_plugins
from moqi.text.language import find_language, no_such_language, set_language, t

_FROM_NEXT_SESSION = ("model", "agent", "agents", "effort")
_FROM_NEXT_START = ("mouse", "inline", "images", "spelling")


@command("reload", yields=True)
async def reload(
    tab: Tab,
    tabs: Tabs,
    options: Options,
    settings: Settings,
    appearance: Appearance,
    display: Display,
    keymap: Keymap,
    front: AppFront,
    extensions: Extensions,
) -> None:
    from moqi.features.trust.review import review
    from moqi.launch.reloading import differences, reload_session, settings_changes

    if files := [f for f in tab.session.project_files() if not (f.trusted or f.declined)]:
        await review(tab, tabs, files, unprompted=False, may_restart=False)
    for each in (settings, tab.session.settings):
        each.problems.clear()
        each.require_afresh()

    lines, keys = settings_changes(settings)
    if tab.session.settings is not settings:  # a session of another folder has its own
        lines = list(dict.fromkeys([*lines, *settings_changes(tab.session.settings)[0]]))
    for other in tabs.all:
        if other is not tab:
            other.session.reload_settings()
    problems = _take_switches(keys, settings, tabs, display)
    if "vim" in keys:
        options.vim = None  # so that new tabs go by the setting too
    try:
        chosen = settings.get("theme", str, DEFAULT) if "theme" in keys else appearance.name
        if appearance.use(chosen):
            lines.append(t("reload.theme", name=appearance.name))
    except MoqiError as error:
        problems.append(t("reload.kept", cause=error))
    front.started, before = True, dict(front.plugins)
    load_plugins(settings, front, extensions, front.plugins)
    lines += differences("plugins", before, front.plugins)
    refused = keymap.choose(settings.get("keys", dict[str, Any], {}))
    problems += [t("reload.kept", cause=problem) for problem in refused]
    lines += await reload_session(tab.session)

    for names, when in ((_FROM_NEXT_SESSION, "next_session"), (_FROM_NEXT_START, "next_start")):
        if late := [name for name in names if name in keys]:
            lines.append(t(f"reload.{when}", names=", ".join(late)))
    tab.session.notify("\n".join([t("reload.done"), *lines]) if lines else t("reload.same"))
    for problem in dict.fromkeys([*problems, *settings.problems, *tab.session.settings.problems]):
        tab.session.notify(problem, "warning")
    settings.problems.clear()
    tab.session.settings.problems.clear()


def _take_switches(keys: set[str], settings: Settings, tabs: Tabs, display: Display) -> list[str]:
    """Only those that were changed, so that a flag or a passing choice stands. Gives problems."""
    problems = []
    if "language" in keys and (name := settings.get("language", str, "")):
        if code := find_language(name):
            set_language(code)
        else:
            problems.append(no_such_language(name))
    if "detail" in keys and not display.choose(detail := settings.get("detail", str, "brief")):
        problems.append(no_such_detail(detail))
    if "thinking" in keys:
        display.thinking = switch(settings, "thinking")
    chord = settings.get("vim_escape", str, "")
    if len(chord) not in (0, 2):
        problems.append(t("vim.bad_escape"))
    for tab in tabs.all:
        if "vim" in keys:
            tab.composer.editor.vim = switch(settings, "vim")
        if len(chord) in (0, 2):
            tab.composer.escape_chord = chord
    return problems
