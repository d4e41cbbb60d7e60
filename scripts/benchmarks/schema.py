"""An answer of 1,000 objects that must fit a JSON Schema."""

import json
from collections.abc import Iterator

from scripts.benchmarks import Figure
from scripts.benchmarks.steps import bench
from tests.support.model_server import Reply

FIELDS = {"path": {"type": "string"}, "line": {"type": "integer", "minimum": 0}}
FINDING = {"type": "object", "properties": FIELDS, "required": [*FIELDS]}
SCHEMA = {"type": "object", "properties": {"found": {"type": "array", "items": FINDING}}}


def measure(scale: int) -> Iterator[Figure]:
    found = [{"path": f"src/module{n}.py", "line": n} for n in range(1000 * scale)]
    answer = Reply(json.dumps({"found": found}))

    async def use(session, timed):
        for name in ("the first answer", "the next"):
            on.server.replies = [answer]
            await timed(name, session.ask("Find them.", schema=SCHEMA))

    with bench() as on:
        (on.work / "schema.json").write_text(json.dumps(SCHEMA))
        on.server.replies = [answer] * 2
        yield on.ask("`-p`, for comparison")
        yield on.ask("`-p --schema`", "Find them.", "--schema", "schema.json")
        yield from on.api(use)
