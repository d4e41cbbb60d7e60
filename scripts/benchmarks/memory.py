"""Notes, and the search of past sessions: 200 notes, and 50 sessions of 10 turns (5 MB)."""

import random
import shutil
from collections.abc import Iterator

from moqi.store.note_folders import project_memory, project_of
from moqi.store.paths import log_path
from scripts.benchmarks import Figure
from scripts.benchmarks.rig import WORDS, make_session
from scripts.benchmarks.steps import bench, command, play, prompt, write_files
from tests.support.model_server import Reply


def measure(scale: int) -> Iterator[Figure]:
    async def use(session, timed):
        await timed("the first prompt", session.ask("Remember."))
        for name, query in (("a common word", "rebuild"), ("an absent word", "zqzq")):
            await timed(f"search, {name}", session.run_tool("memory", action="search", query=query))
        await timed("write", session.run_tool("memory", action="write", title="New", text="Hm."))

    with bench() as on:
        chance, count = random.Random(1), 200 * scale - 5
        notes = {f"{n}.md": " ".join(chance.choices(WORDS, k=150)) for n in range(count)}
        folder = project_memory(project_of(str(on.work)))
        write_files(folder, {name: f"# Note {name}\n\n{text}\n" for name, text in notes.items()})
        past = log_path(make_session(str(on.work), 10))
        for number in range(50 * scale):
            shutil.copy(past, log_path(f"{number:012x}"))
        yield on.ask("`-p`")
        search = Reply(calls=[("memory", {"action": "search", "query": "rebuild index"})])
        on.server.replies = [Reply("# A lesson\n\nLearnt."), Reply("Found."), search, Reply("Hi.")]
        steps = [
            prompt("the first prompt", "Hi."),
            prompt("a turn that searches", "Found."),
            command("/memory", "Note "),
            command("/memory rebuild", "Note "),
            command("/memory add Mine: Some words.", "Mine"),
            command("/learn", "Learnt."),
        ]
        with on.app() as app:
            yield from play(app, steps)
        yield from on.api(use)
