"""A scripted reply as the server-sent events of each wire format."""

import hashlib
import json
import uuid

HOLD = object()
DONE = b"data: [DONE]\n\n"
_CHUNK = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "test-model"}


def signature(reasoning):
    return hashlib.sha256(reasoning.encode(errors="replace")).hexdigest()[:16]


def error_body(reply):
    error = reply.error if isinstance(reply.error, dict) else {"message": reply.error}
    return {"type": "error", "error": error}


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    text = f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n"
    return text.encode(errors="backslashreplace")  # half a surrogate pair becomes its JSON escape


def streamed(*deltas):
    """A Chat Completions stream of exactly these deltas."""
    choices = [*({"delta": delta} for delta in deltas), {"finish_reason": "stop"}]
    return [*(event({"choices": [choice]}) for choice in choices), DONE]


def events(api, reply):
    """The events before the reply's hold, and those after it."""
    usage = {"input": 100, "output": 20, "cache_read": 0, "cache_write": 0} | reply.usage
    stream = list(
        {"chat": _chat, "responses": _responses, "messages": _messages}[api](reply, usage)
    )
    hold = stream.index(HOLD)
    after = [event(error_body(reply))] if reply.error else stream[hold + 1 :]
    return stream[:hold], after


def _cut(text, reply):
    if isinstance(text, tuple):
        return text
    return [text[at : at + reply.delta] for at in range(0, len(text), reply.delta)]


def _text(reply, delta):
    yield from map(delta, _cut(reply.text, reply))
    yield HOLD
    yield from map(delta, _cut(reply.after, reply))


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _calls(reply):
    for name, arguments in reply.calls:
        yield name, arguments if isinstance(arguments, str | tuple) else json.dumps(arguments)


def _openai_details(usage):
    return {"cached_tokens": usage["cache_read"], "cache_write_tokens": usage["cache_write"]}


def _chat(reply, usage):
    def chunk(finish=None, **delta):
        return event({**_CHUNK, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk(role="assistant", content="")
    for piece in _cut(reply.reasoning, reply):
        yield chunk(reasoning_content=piece)
    yield from _text(reply, lambda piece: chunk(content=piece))
    for index, (name, arguments) in enumerate(_calls(reply)):
        yield chunk(tool_calls=[{"index": index, "id": _id("call"), "function": {"name": name}}])
        for piece in _cut(arguments, reply):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    natural = "tool_calls" if reply.calls else "stop"
    reasons = {"length": "length", "refusal": "content_filter"}
    yield chunk(reply.reason or reasons.get(reply.stop, natural))
    counts = {
        "prompt_tokens": usage["input"],
        "completion_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"],
        "prompt_tokens_details": _openai_details(usage),
    }
    yield event({"choices": [], "usage": counts}) + DONE


def _responses(reply, usage):
    def send(kind, **fields):
        return event({"type": f"response.{kind}", **fields})

    def item(opening, deltas, **whole):
        yield send("output_item.added", item=opening)
        yield from deltas
        yield send("output_item.done", item=opening | whole)

    def deltas(kind, text):
        return [send(f"{kind}.delta", delta=piece) for piece in _cut(text, reply)]

    yield send("created", response={"id": (id := _id("resp"))})
    if reply.reasoning:
        yield from item(
            {"type": "reasoning", "id": _id("rs")},
            deltas("reasoning_summary_text", reply.reasoning),
            summary=[{"type": "summary_text", "text": reply.reasoning}],
            encrypted_content=signature(reply.reasoning),
        )
    if text := reply.text + reply.after:
        place = {"item_id": _id("msg"), "output_index": 0, "content_index": 0}
        yield from item(
            {"type": "message", "id": place["item_id"], "role": "assistant", "content": []},
            _text(reply, lambda piece: send("output_text.delta", delta=piece, **place)),
            content=[{"type": "output_text", "text": text, "annotations": []}],
            status="completed",
        )
    else:
        yield HOLD
    for name, arguments in _calls(reply):
        yield from item(
            {"type": "function_call", "id": _id("fc"), "call_id": _id("call"), "name": name},
            deltas("function_call_arguments", arguments),
            arguments="".join(arguments),
            status="completed",
        )
    counts = {
        "input_tokens": usage["input"],
        "output_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"],
        "input_tokens_details": _openai_details(usage),
    }
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(reply.stop)
    reason = reply.reason or reason
    response = {"id": id, "usage": counts, "incomplete_details": reason and {"reason": reason}}
    yield send("incomplete" if reason else "completed", response=response)


def _messages(reply, usage):
    index = -1

    def delta(kind, **fields):
        change = {"type": f"{kind}_delta", **fields}
        return event({"type": "content_block_delta", "index": index, "delta": change})

    def block(deltas, **opening):
        nonlocal index
        index += 1
        yield event({"type": "content_block_start", "index": index, "content_block": opening})
        yield from deltas
        yield event({"type": "content_block_stop", "index": index})

    def thinking():
        yield from (delta("thinking", thinking=piece) for piece in _cut(reply.reasoning, reply))
        yield delta("signature", signature=signature(reply.reasoning))

    counts = {
        "input_tokens": usage["input"] - usage["cache_read"] - usage["cache_write"],
        "cache_read_input_tokens": usage["cache_read"],
        "cache_creation_input_tokens": usage["cache_write"],
    }
    if (hour := usage.get("cache_write_1h")) is not None:
        counts["cache_creation"] = {
            "ephemeral_1h_input_tokens": hour,
            "ephemeral_5m_input_tokens": usage["cache_write"] - hour,
        }
    yield event({"type": "message_start", "message": {"id": _id("msg"), "usage": counts}})
    if reply.reasoning:
        yield from block(thinking(), type="thinking", thinking="")
    if reply.text + reply.after:
        yield from block(
            _text(reply, lambda piece: delta("text", text=piece)), type="text", text=""
        )
    else:
        yield HOLD
    for name, arguments in _calls(reply):
        pieces = (delta("input_json", partial_json=piece) for piece in _cut(arguments, reply))
        yield from block(pieces, type="tool_use", id=_id("toolu"), name=name, input={})
    natural = "tool_use" if reply.calls else "end_turn"
    reasons = {"length": "max_tokens", "refusal": "refusal"}
    stop = {"stop_reason": reply.reason or reasons.get(reply.stop, natural)}
    yield event(
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": usage["output"]}}
    )
    yield event({"type": "message_stop"})
