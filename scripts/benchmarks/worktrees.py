"""Worktrees of a repository of 500 files, in which 10 are changed and merged back."""

import contextlib
from collections.abc import Iterator

from scripts.benchmarks import Figure
from scripts.benchmarks.steps import bench, command, key, play, prompt
from tests.support.model_server import Reply


def measure(scale: int) -> Iterator[Figure]:
    def change(word: str) -> dict[str, str]:
        return {"command": f"for n in $(seq {10 * scale}); do echo {word} > {word}$n.txt; done"}

    async def use(session, timed):
        async with contextlib.AsyncExitStack() as stack:
            tree = await timed("a worktree", stack.enter_async_context(session.worktree("api")))
            await timed("a command in it", tree.run_tool("bash", **change("api")))
            await timed("preview the merge", tree.preview_merge())
            await timed("merge", tree.merge(message="Merge."))

    with bench() as on:
        on.commit_files(500 * scale)
        aide = ("subagent", {"prompt": "Change them.", "worktree": True})
        replies = [
            *(Reply(calls=[aide]), Reply(calls=[("bash", change("aide"))])),
            *(Reply("Changed."), Reply("Reported.")),
            *(Reply(calls=[("bash", change("tab"))]), Reply("Worked.")),
        ]
        on.server.replies = replies[::-1]
        steps = [
            prompt("a turn with a subagent in a worktree", "Reported."),
            command("/worktree side", "moqi/side"),
            prompt("a turn there", "Worked."),
            command("/merge", "No conflicts", stays=True),
            key("1", "merge", "Remove the worktree?"),
        ]
        with on.app() as app:
            yield from play(app, steps)
        yield on.ask("`-p --worktree`", "hi", "--worktree")
        yield from on.api(use)
