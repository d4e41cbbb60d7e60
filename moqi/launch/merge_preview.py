"""Bringing a worktree's work back, in words for any front end."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

from moqi.errors import MoqiError
from moqi.permissions.places import Places, path_from
from moqi.protocol.events import Notice
from moqi.protocol.messages import UserMessage
from moqi.store import merging
from moqi.store.git import GitFailed
from moqi.store.merging import MergePlan
from moqi.store.records import Header
from moqi.text.clean import one_line, scrub
from moqi.text.language import t
from moqi.text.listed import listed
from moqi.text.redact import redact

_SUBJECT = 72  # characters
_MOST_NAMED = 50

_RESOLVE = """\
Resolve the conflicts of merging `{target}` into this branch:

{files}

Keep what both sides meant (`git log --merge -p` shows it), and leave no conflict marker. Where a \
file has none, as when one side deleted it, settle it with `git add` or `git rm`. Then run the \
checks that cover these files, and say what you chose. Do not commit or abort: moqi finishes the \
merge."""


class MergePreview:
    """Making one and its methods block, and raise `MoqiError`."""

    def __init__(self, header: Header, into: str, places: Places, title: str) -> None:
        self._header, self._into, self._places = header, into, places
        with _explained():
            self.plan = plan = self._plan()
            self._has_identity = merging.has_identity(plan.root)
        self.branch = one_line(scrub(plan.branch))
        self.target = one_line(scrub(plan.target.branch)) or plan.target.commit[:7]
        self.message = title[:_SUBJECT] or self.branch  # for the commit of the uncommitted work

    @property
    def commits(self) -> list[str]:
        """Each as its short id and subject, the newest first."""
        return [one_line(redact(scrub(each))) for each in self.plan.commits]

    @property
    def files(self) -> list[merging.MergedFile]:
        return [each._replace(path=one_line(scrub(each.path))) for each in self.plan.files]

    @property
    def conflicts(self) -> list[str]:
        """The files that would conflict, or that still do."""
        return _shown(self.plan.unresolved or self.plan.conflicts)

    @property
    def ready(self) -> bool:
        return not self.obstacle

    @property
    def needs_resolving(self) -> bool:
        return bool(self.plan.unresolved or not self.plan.result)

    @property
    def obstacle(self) -> str:
        """Why it cannot be merged as it is."""
        plan = self.plan
        if plan.empty:
            return t("merge.nothing", branch=self.branch, target=self.target)
        if plan.unresolved:
            return t("merge.unresolved", names=listed(self.conflicts))
        if plan.conflicts:
            return t("merge.conflicts", names=listed(self.conflicts), target=self.target)
        if not plan.result:
            return t("merge.untried", target=self.target)
        return self._in_the_way()

    @property
    def warnings(self) -> list[str]:
        plan, lines = self.plan, [self.obstacle, self._in_the_way()]
        if not plan.target.checkout:
            lines.append(t("merge.not_checked_out", target=self.target))
        if plan.left_out:
            lines.append(t("merge.left_out", names=listed(_shown(plan.left_out))))
        if plan.secrets:
            lines.append(t("merge.secrets", names=listed(_shown(plan.secrets))))
        if plan.submodules:
            lines.append(t("merge.submodules", names=listed(_shown(plan.submodules))))
        if not self._has_identity and not plan.empty:
            lines.append(t("merge.no_identity"))
        return list(dict.fromkeys(filter(None, lines)))

    def merge(self) -> Notice:
        if self.obstacle:
            raise MoqiError(self.obstacle)
        with _explained():
            self._require_unchanged()
            new = merging.merge(self.plan, self.message)
        names = {"branch": self.branch, "target": self.target, "commit": new[:7]}
        done = t("merge.done", count=len(self.plan.files), **names)
        return Notice(f"{done}\n{t('merge.way_back', command=self._way_back())}")

    def start_resolving(self) -> UserMessage | None:
        """The prompt for the agent, if there is anything for it to do."""
        with _explained():
            self._require_unchanged()
            paths = self.plan.unresolved
            if not (paths or self.plan.result):
                paths = merging.merge_into_worktree(self.plan, self.message)
        if not paths:
            return None
        named = (path_from(str(self.plan.root / path), self._places.root) for path in paths)
        lines = [f"- {name}" for name in _shown(list(named))]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = ["- and more, which `git status` lists"]
        return UserMessage(_RESOLVE.format(target=self.target, files="\n".join(lines)))

    def _plan(self) -> MergePlan:
        def is_secret(path: Path) -> bool:
            return self._places.has_secret_name(str(path))

        return merging.plan_merge(self._header, self._into, is_secret)

    def _require_unchanged(self) -> None:
        if self._plan() != self.plan:
            raise MoqiError(t("merge.stale"))

    def _in_the_way(self) -> str:
        names = listed(_shown(self.plan.in_the_way))
        return names and t("merge.in_the_way", names=names, target=self.target)

    def _way_back(self) -> str:
        """Unlike any `git reset`, it keeps what the user has staged, as well as edited."""
        branch, commit, checkout = self.plan.target
        if not checkout:
            step = ["branch", "-f", branch]
        else:
            step = ["switch", "-C", branch] if branch else ["switch", "--detach"]
        folder = str(checkout or self._header.origin)
        return scrub(shlex.join(["git", "-C", folder, *step, commit[:12]]))


def _shown(paths: list[str]) -> list[str]:
    return [one_line(scrub(path)) for path in paths]


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (GitFailed, OSError) as error:
        raise MoqiError(t("merge.failed", cause=error)) from error
