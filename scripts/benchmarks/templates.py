"""Templates, skills and subagents' profiles: 50 of each, all the user's own."""

from collections.abc import Iterator

from scripts.benchmarks import Figure
from scripts.benchmarks.steps import Step, bench, command, key, play, prompt, write_files
from tests.support.model_server import Reply


def measure(scale: int) -> Iterator[Figure]:
    async def use(session, timed):
        await timed("a template", session.ask("/task7 now"))
        await timed("the next prompt", session.ask("hi"))
        await timed("reload", session.reload())

    with bench() as on:
        head = "---\ndescription: Does one thing well, when it is asked to.\n---\n"
        for name in ("prompts/task{}.md", "skills/skill{}/SKILL.md", "agents/aide{}.md"):
            names = map(name.format, range(50 * scale))
            write_files(on.home, dict.fromkeys(names, head + "Do this with $ARGUMENTS.\n" * 80))
        aide = Reply(calls=[("subagent", {"agent": "aide7", "prompt": "Look."})])
        replies = [Reply("Ran."), Reply("Skilled."), aide, Reply("Looked."), Reply("Reported.")]
        on.server.replies = replies[::-1]
        steps = [
            Step("`/`: the menu", "/", "/model", stays=True),
            Step("a key in it", "t", "/task", stays=True),
            key("ctrl+c", "clear it"),
            command("/task7 now", "Ran."),
            command("/skill7 now", "Skilled."),
            prompt("a turn with a profile's subagent", "Reported."),
            command("/skills", "skill0"),
            command("/agents", "aide0"),
            command("/reload"),
            command("/context"),
        ]
        with on.app() as app:
            yield from play(app, steps)
        yield on.ask("`-p /TEMPLATE`", "/task7 now")
        yield from on.api(use)
