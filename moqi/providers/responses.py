"""OpenAI's Responses format, used statelessly: the reply's own items go back with each request."""

from collections.abc import Iterator, Sequence

from moqi.protocol.messages import Image, Reasoning, Text
from moqi.providers.codec import Json, dig
from moqi.providers.draft import Draft, OpenCall
from moqi.providers.failures import from_event
from moqi.providers.history import Call, ModelTurn, Turn, UserTurn
from moqi.providers.wire import Ask, Wire, conversation, data_url, openai_usage

SMALLEST_CAP = 16

_DELTAS: dict[str, type[Text] | type[Reasoning]] = {
    "response.output_text.delta": Text,
    "response.refusal.delta": Text,
    "response.reasoning_summary_text.delta": Reasoning,
    "response.reasoning_text.delta": Reasoning,
}


def body(ask: Ask) -> Json:
    request: Json = {"model": ask.model, "stream": True, "store": False, **ask.settings}
    if ask.session_id:
        request["prompt_cache_key"] = ask.session_id[:64]
    if ask.cap:
        request["max_output_tokens"] = max(ask.cap, SMALLEST_CAP)
    if ask.tools:
        request["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": False,
                **ask.provider.tool_fields,
            }
            for tool in ask.tools
        ]
    system = [{"role": ask.provider.system_role, "content": ask.system}] if ask.system else []
    request["input"] = conversation(ask, system, _add_turn)
    return request


def _add_turn(items: list[Json], turn: Turn) -> None:
    if isinstance(turn, UserTurn):
        items.append({"role": "user", "content": _parts(turn.text, turn.images)})
    else:
        items += _step(turn)


def _step(turn: ModelTurn) -> list[Json]:
    items = list(_replayed(turn) if turn.replay else _rebuilt(turn))
    for call in turn.calls:
        output = _parts(call.output, call.images) if call.images else call.output
        items.append({"type": "function_call_output", "call_id": call.id, "output": output})
    return items


def _parts(text: str, images: Sequence[Image]) -> list[Json]:
    shown = ({"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in images)
    return [{"type": "input_text", "text": text}, *shown]


def _call_item(call: Call) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments,
    }


def _rebuilt(turn: ModelTurn) -> Iterator[Json]:
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        yield {"type": "message", "role": "assistant", "content": content}
    yield from map(_call_item, turn.calls)


def _replayed(turn: ModelTurn) -> Iterator[Json]:
    """The service discards its reasoning after any change, so only repairs may differ."""
    items = (turn.replay or {}).get("items")
    if not items:
        yield from _rebuilt(turn)
        return
    calls = iter(turn.calls)
    for item in items:
        if item["type"] != "function_call":
            yield item
        elif call := next(calls, None):
            yield item | _call_item(call)


class ResponsesReader:
    def __init__(self, draft: Draft) -> None:
        self.whole = False
        self._draft = draft
        self._items: list[Json] = []
        self._open: dict[str, OpenCall] = {}  # by call id, until the item is done
        self._by_item: dict[str, OpenCall] = {}
        self._streamed = False  # the message in hand has had a delta

    def feed(self, event: Json) -> bool:
        kind = event.get("type", "")
        if prose := _DELTAS.get(kind):
            self._streamed |= prose is Text
            self._draft.add(prose, event["delta"])
        elif kind == "response.function_call_arguments.delta" and self._draft.calls:
            call = self._by_item.get(event.get("item_id", ""), self._draft.calls[-1])
            self._draft.extend(call, event["delta"])
        elif kind == "response.reasoning_summary_part.added":
            self._draft.new_paragraph(Reasoning)
        elif kind == "response.output_item.added":
            self._added(event["item"])
        elif kind == "response.output_item.done":
            self._done(event["item"])
        elif kind in ("response.completed", "response.incomplete"):
            self._ended(event["response"], kind == "response.incomplete")
        elif kind in ("response.failed", "error") or event.get("error"):
            raise from_event({"error": dig(event, "response.error") or event.get("error") or event})
        return self.whole

    def finish(self) -> None:
        items = [item for item in self._items if _replayable(item)]
        while items and items[-1]["type"] == "reasoning":  # refused without the item it led to
            items.pop()
        if self._open:  # a call that was never finished must not run
            self._draft.stop = "length"
        elif not self._streamed:
            self._draft.replay["items"] = items

    def _added(self, item: Json) -> None:
        if item["type"] == "function_call":
            call = self._draft.open_call(item.get("call_id") or "", item.get("name") or "")
            self._open[call.id] = self._by_item[item.get("id") or call.id] = call
        elif item["type"] == "message":
            self._draft.new_paragraph(Text)

    def _done(self, item: Json) -> None:
        self._items.append(item)
        if item["type"] == "function_call":
            id = item.get("call_id") or ""
            call = self._open.pop(id, None) or self._draft.open_call(id, item["name"])
            if whole := item.get("arguments"):
                self._draft.rewrite(call, whole)
        elif item["type"] == "message":
            for part in item.get("content") or ():
                if not self._streamed:
                    self._draft.add(Text, part.get("text") or part.get("refusal") or "")
                if part.get("refusal"):
                    self._draft.stop = "refusal"
            self._streamed = False

    def _ended(self, response: Json, incomplete: bool) -> None:
        self.whole = True
        if usage := response.get("usage"):
            self._draft.usage = openai_usage(usage, "input_tokens", "output_tokens")
        if incomplete:
            filtered = dig(response, "incomplete_details.reason") == "content_filter"
            self._draft.stop = "refusal" if filtered else "length"
        # Azure gives the encrypted reasoning only here.
        sealed = {i.get("id"): i.get("encrypted_content") for i in response.get("output") or ()}
        for item in self._items:
            if not item.get("encrypted_content") and (late := sealed.get(item.get("id"))):
                item["encrypted_content"] = late


def _replayable(item: Json) -> bool:
    """With nothing stored at the service, an item must carry its own content."""
    if item["type"] in ("reasoning", "message"):
        return bool(item.get("encrypted_content") or item.get("content"))
    return True


WIRE = Wire("/responses", "reasoning.effort", body, ResponsesReader)
