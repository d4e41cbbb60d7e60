"""Many names in one line."""

from collections.abc import Sequence

from moqi.text.language import t

_MOST_NAMED = 4


def listed(names: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    some = t("grant.and").join(names[:_MOST_NAMED])
    more = len(names[_MOST_NAMED:])
    return t("undo.and_more", some=some, count=more) if more else some
