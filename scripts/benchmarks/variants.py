"""A variant of 100 files (at ten times that, 999), and `/refine` in a repository of 200."""

from collections.abc import Iterator

from scripts.benchmarks import Figure
from scripts.benchmarks.rig import gauged
from scripts.benchmarks.steps import bench, command, key, play, prompt, write_files
from tests.refine.scripted import model
from tests.support.model_server import MODEL, ModelServer, Reply


def measure(scale: int) -> Iterator[Figure]:
    async def use(session, timed):
        await timed("the first prompt", session.ask("hi"))
        await timed("the next", session.ask("hi"))

    with bench() as on:
        folder, text = on.home / "variants/big", "A line of advice.\n" * 200
        kinds = ("prompts/p{}.md", "memory/m{}.md", "skills/s{}/SKILL.md")
        names = (kinds[n % 3].format(n) for n in range(min(100 * scale, 999) - 1))
        write_files(folder, dict.fromkeys(names, f"---\ndescription: Some advice.\n---\n{text}"))
        write_files(folder, {"AGENTS.md": text})
        on.server.replies = [Reply("Second."), Reply("First.")]
        with on.app() as app:
            yield from play(app, [command("/variant", "big"), command("/variant big", "big@")])
            yield from play(app, [prompt("a prompt", "First."), prompt("the next", "Second.")])
            write_files(folder, {"AGENTS.md": "Changed.\n"})
            yield from play(app, [command("/variant diff", "AGENTS.md"), command("/new", "big@")])
            yield from play(app, [command("/variant versions big", "enter")])
        yield on.ask("`-p --variant`", "hi", "--variant", "big")
        yield from on.api(use, variant="big")
        on.commit_files(200 * scale)
        yield from _refine(on)


def _refine(on) -> Iterator[Figure]:
    """Two variants, so four trials, each in a copy of the repository."""
    with ModelServer() as server:
        server.otherwise = model()
        flags = ["--base-url", server.url, "--model", MODEL, "--permissions", "full", "--no-vim"]
        with gauged([*flags, "--no-restore"], on.work) as app:
            app.say("Write the word.")
            app.wait_for("Done.")
            steps = [
                command("/refine", "enter select", stays=True),
                key("1", "the trials, until their results", "Discard it all", stays=True),
            ]
            yield from play(app, steps)
