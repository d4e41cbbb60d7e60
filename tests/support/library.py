"""The Python API, against the model server."""

import asyncio

from moqi.api import open_session
from tests.support.model_server import MODEL


def in_session(server, work, steps, **keywords):
    """Gives what `await steps(session)` does. The `keywords` are those of `open_session`."""

    async def main():
        flags = {"base_url": server.url, "model": MODEL} | keywords
        async with open_session(work, **flags) as session:
            return await steps(session)

    return asyncio.run(main())
