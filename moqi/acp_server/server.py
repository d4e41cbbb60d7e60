"""The agent's end of ACP: an editor's requests, and the sessions that it has open."""

import asyncio
import datetime
import itertools
import os
from collections.abc import Callable

from msgspec.structs import replace

from moqi import __version__
from moqi.acp import schema
from moqi.acp_server.forms import modes_of
from moqi.acp_server.session import Opened, Served
from moqi.launch import forking
from moqi.protocol import rpc
from moqi.protocol.rpc import Json, Peer, Refusal, RpcError
from moqi.store.summaries import summaries
from moqi.text.language import t

PAGE = 100

_GREETING = {
    "protocolVersion": schema.VERSION,
    "agentInfo": {"name": "moqi", "title": "moqi", "version": __version__},
    "agentCapabilities": {
        "loadSession": True,
        "promptCapabilities": {"image": True, "embeddedContext": True},
        "mcpCapabilities": {"http": True, "sse": True},
        "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "fork": {}, "title": {}},
    },
    "authMethods": [],
}


class _Prompt(schema.Shape):
    prompt: list[schema.Block]


class _Title(schema.Shape):
    title: str


class _Listing(schema.Shape):
    cwd: str = ""
    cursor: str = "0"


class Server:
    def __init__(
        self, send: Callable[[Json], None], open: Callable[[schema.SessionRequest], Opened]
    ) -> None:
        self.peer = Peer(send, self._answer, self._hear)
        self._open = open
        self._forms: list[str] = []  # the kinds of elicitation that the editor can show
        self._sessions: dict[str, Served] = {}

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._sessions.values()))

    async def _answer(self, method: str, params: Json) -> object:
        match method:
            case "initialize":
                self._forms = modes_of(params)
                return _GREETING
            case "session/new":
                request = schema.read({**params, "sessionId": ""}, schema.SessionRequest)
                id = self._start(request)
                return {"sessionId": id, **self._sessions[id].controls()}
            case "session/load" | "session/resume":
                request = schema.read(params, schema.SessionRequest)
                return self._load(request, replay=method == "session/load").controls()
            case "session/fork":
                id = await self._fork(schema.read(params, schema.SessionRequest))
                return {"sessionId": id, **self._sessions[id].controls()}
            case "session/set_title":
                title = schema.read(params, _Title).title
                return {"title": self._session(params).session.rename(title)}
            case "session/list":
                return await asyncio.to_thread(_list, schema.read(params, _Listing))
            case "session/prompt":
                return await self._session(params).prompt(schema.read(params, _Prompt).prompt)
            case "session/set_mode":
                self._session(params).choose("mode", params.get("modeId"))
                return {}
            case "session/set_config_option":
                (session := self._session(params)).choose(
                    params.get("configId"), params.get("value")
                )
                return {"configOptions": session.controls()["configOptions"]}
            case "session/close":
                session = self._session(params)
                del self._sessions[params["sessionId"]]
                await session.close()
                return {}
        raise rpc.no_method(method)

    def _hear(self, method: str, params: Json) -> None:
        if method == "session/cancel":
            # After any prompt that came in the same read, whose task has yet to begin.
            asyncio.get_running_loop().call_soon(self._session(params).cancel)

    def _session(self, params: Json) -> Served:
        id = params.get("sessionId")
        if not isinstance(id, str) or id not in self._sessions:
            raise Refusal(f"No open session {id}", rpc.NOT_FOUND)
        return self._sessions[id]

    def _load(self, request: schema.SessionRequest, replay: bool) -> Served:
        if not request.session_id:
            raise Refusal("sessionId is required", rpc.BAD_PARAMS)
        if request.session_id not in self._sessions:
            self._start(request, replay)
        elif replay:
            self._sessions[request.session_id].replay()
        return self._sessions[request.session_id]

    async def _fork(self, request: schema.SessionRequest) -> str:
        """The fork is stored and then opened, so that it gets the request's own MCP servers."""
        forked = await forking.fork(self._load(request, replay=False).session)
        await forked.close()
        return self._start(replace(request, session_id=forked.journal.id))

    def _start(self, request: schema.SessionRequest, replay: bool = False) -> str:
        if not (os.path.isabs(request.cwd) and os.path.isdir(request.cwd)):
            raise RpcError(t("acp.bad_folder", folder=request.cwd), rpc.BAD_PARAMS)
        opened = self._open(request)
        id = request.session_id or opened.session.journal.id
        session = self._sessions[id] = Served(opened, id, self.peer, self._forms)
        session.start(replay)
        return id


def _list(asked: _Listing) -> Json:
    if not (asked.cursor.isdecimal() and len(asked.cursor) < 10):
        raise Refusal("Not a cursor", rpc.BAD_PARAMS)
    own = (each for each in summaries() if not (each.header.subagent or each.header.agent))
    here = (each for each in own if asked.cwd in ("", each.header.cwd))
    start = int(asked.cursor)
    page = list(itertools.islice(here, start, start + PAGE + 1))
    sessions = [
        {
            "sessionId": each.id,
            "cwd": each.header.cwd,
            "title": each.title,
            "updatedAt": datetime.datetime.fromtimestamp(each.modified, datetime.UTC).isoformat(),
        }
        for each in page[:PAGE]
    ]
    return {"sessions": sessions, "nextCursor": str(start + PAGE) if page[PAGE:] else None}
