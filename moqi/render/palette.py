"""Turns a span's style into escape codes, for one theme on one terminal."""

from __future__ import annotations

import os

from moqi.config.theme import ANSI_COLOURS, ATTRIBUTES, Style, Theme
from moqi.render.colours import READABLE, Rgb, contrast, indexed, nearest, rgb

TRUECOLOR = 1 << 24
# Among 256 colours the nearest to any faint tint is a grey, so a diff's lines get these instead:
_TINTS = {  # on light, on dark
    "added.line": (194, 22),
    "removed.line": (224, 52),
    "added.word": (157, 28),
    "removed.word": (217, 88),
}
# Of a terminal's usual 16 colours, only black, red, blue and magenta can be read on white.
_ON_LIGHT = {"yellow": "red", "green": "blue", "cyan": "blue", "white": "black"}
_STYLES_KEPT = 4096  # each link is a style of its own
_DARK_COLOURS = frozenset("01234568")  # of the sixteen


def colour_depth() -> int:
    """The number of colours that the environment promises; 0 when it wants none."""
    term = os.environ.get("TERM", "")
    if os.environ.get("NO_COLOR") or term == "dumb":
        return 0
    if os.environ.get("COLORTERM", "").lower() in ("truecolor", "24bit") or "direct" in term:
        return TRUECOLOR
    return 256 if "256" in term or term.endswith(("kitty", "ghostty", "alacritty", "foot")) else 16


def stated_darkness(chosen: object = None) -> bool | None:
    """Whether the user or the environment says that the background is dark. None if neither does.
    `chosen` is what `/theme` remembered."""
    for word in (os.environ.get("MOQI_THEME", "").strip().lower(), chosen):
        if word in ("dark", "light"):
            return word == "dark"
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    return background in _DARK_COLOURS if background.isdecimal() else None


def terminal_name() -> str:
    """Enough to tell apart the terminals that one person uses."""
    return " ".join(os.environ.get(name, "") for name in ("TERM", "TERM_PROGRAM", "COLORTERM"))


class Palette:
    def __init__(self, theme: Theme, *, dark: bool, depth: int, curly: bool = False) -> None:
        self.theme, self.dark, self.depth = theme, dark, depth
        self.curly = curly  # whether the terminal draws curly and coloured underlines
        self._roles = theme["ansi" if depth <= 16 else "dark" if dark else "light"]
        self._codes: dict[str, tuple[str, str]] = {"": ("", "")}

    def codes(self, style: str) -> tuple[str, str]:
        """What to write before and after text in this style."""
        codes = self._codes.get(style)
        if codes is None:
            if len(self._codes) > _STYLES_KEPT:
                self._codes.clear()
            codes = self._codes[style] = self._encode(style)
        return codes

    def resolve(self, style: str) -> Style:
        """The roles and attributes of a style, laid over each other."""
        result = Style()
        for word in style.split():
            if word in ATTRIBUTES:
                result.attributes.append(word)
            elif role := self._roles.get(word):
                if role.foreground and "dim" in result.attributes:  # it stood in for a colour
                    result.attributes.remove("dim")
                result.attributes += role.attributes
                result.foreground = role.foreground or result.foreground
                result.background = role.background or result.background
        return result

    def _encode(self, style: str) -> tuple[str, str]:
        words = style.split()
        resolved = self.resolve(" ".join([word for word in words if word != "misspelt"]))
        if not resolved.background:
            resolved.foreground = self._readable(resolved.foreground)
        parameters = [ATTRIBUTES[name] for name in dict.fromkeys(resolved.attributes)]
        if "misspelt" in words:
            parameters += self._squiggle()
        if self.depth and resolved.foreground:
            parameters.append(self._colour(resolved.foreground, 30, self._beneath(resolved)))
        if self.depth and resolved.background:
            parameters.append(self._colour(resolved.background, 40))
        before, after = (f"\x1b[{';'.join(parameters)}m", "\x1b[m") if parameters else ("", "")
        link = next((word[1:] for word in words if word[0] == "@"), "")
        if link and link.isascii() and link.isprintable() and os.environ.get("TERM") != "linux":
            return f"\x1b]8;;{link}\x1b\\{before}", f"{after}\x1b]8;;\x1b\\"
        return before, after

    def _readable(self, colour: str) -> str:
        if self.depth > 16 or self.dark:
            return colour
        hue = colour.removeprefix("bright-")
        return _ON_LIGHT.get(hue, hue)

    def _squiggle(self) -> list[str]:
        """A misspelt word keeps its own colour, and the role's goes to the line under it."""
        if not self.curly:
            return [ATTRIBUTES["underline"]]
        colour = self._readable(self.resolve("misspelt").foreground)
        if not (self.depth and colour):
            return ["4:3"]
        if colour in ANSI_COLOURS:
            return ["4:3", f"58:5:{ANSI_COLOURS.index(colour)}"]
        if self.depth == TRUECOLOR:
            return ["4:3", "58:2::{}:{}:{}".format(*rgb(colour))]
        return ["4:3", f"58:5:{nearest(rgb(colour))}"]

    def _beneath(self, style: Style) -> Rgb | None:
        """With 256 colours, the background on which readable text must stay readable."""
        meant = style.background or self._roles.get("background", Style()).foreground
        if self.depth != 256 or not meant[:1] == style.foreground[0] == "#":
            return None
        if contrast(rgb(style.foreground), rgb(meant)) < READABLE:
            return None
        return indexed(self._fill(meant)) if style.background else rgb(meant)

    def _colour(self, colour: str, base: int, beneath: Rgb | None = None) -> str:
        if colour in ANSI_COLOURS:
            bright, hue = divmod(ANSI_COLOURS.index(colour), 8)
            return str(base + 60 * bright + hue)
        if self.depth == TRUECOLOR:
            return "{};2;{};{};{}".format(base + 8, *rgb(colour))
        return f"{base + 8};5;{self._fill(colour) if base == 40 else nearest(rgb(colour), beneath)}"

    def _fill(self, colour: str) -> int:
        """A background, as one of the 256."""
        for role, tints in _TINTS.items():
            if self._roles[role].background == colour and len(set(rgb(colour))) > 1:
                return tints[self.dark]
        return nearest(rgb(colour))
