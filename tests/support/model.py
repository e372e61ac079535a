"""A scripted OpenAI-style model, for `Server({CHAT: chat_route(answer)})`."""

import json
import re
from dataclasses import dataclass, field

from support.server import Reply

CHAT = "/v1/chat/completions"


@dataclass
class Message:
    """A reply in full. `content` is text or JSON data; `calls` holds (tool name, arguments)."""

    content: object = None
    calls: list = field(default_factory=list)
    reasoning: str | None = None
    finish: str | None = None
    usage: dict = field(default_factory=dict)  # joins the counted tokens, as {"cost": 0.01}


def error(status, message="scripted error", **headers):
    """An error reply, such as `error(429, retry_after=1)`."""
    names = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply({"error": {"message": message}}, status, headers=names)


def prompt_text(request_json):
    return "\n".join(message.get("content") or "" for message in request_json["messages"])


def schema_name(request_json):
    """The class name of the reply that is asked for, in the format or in the prompt; or None."""
    if schema := request_json.get("response_format", {}).get("json_schema"):
        return schema["name"]
    named = re.search(r"fits the schema (\w+)", request_json["messages"][0]["content"])
    return named[1] if named else None


def chat_route(answer):
    """`answer(request_json)` gives text, JSON data, a `Message` or a `Reply`."""

    def route(request):
        asked = request.json
        given = answer(asked)
        if isinstance(given, Reply):
            return given
        script = given if isinstance(given, Message) else Message(given)
        message = _message(script, turn=len(asked["messages"]))
        finish = script.finish or ("tool_calls" if script.calls else "stop")
        usage = {
            "prompt_tokens": len(prompt_text(asked)) // 4 + 1,
            "completion_tokens": len(json.dumps(message)) // 4,
            **script.usage,
        }
        usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        head = {"id": "scripted", "created": 1, "model": asked["model"]}
        if asked.get("stream"):
            return Reply(_events(head, message, finish, usage), type="text/event-stream")
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}

    return route


def _text(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _message(script, turn):
    message = {"role": "assistant", "content": _text(script.content)}
    if script.reasoning:
        message["reasoning_content"] = script.reasoning
    if script.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{turn}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": _text(arguments)},
            }
            for index, (name, arguments) in enumerate(script.calls)
        ]
    return message


def _pieces(text):
    return re.findall(r"(?s).{1,5}", text or "")


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    for part in ("reasoning_content", "content"):
        yield from ({part: piece} for piece in _pieces(message.get(part)))
    for index, call in enumerate(message.get("tool_calls", [])):
        function = call["function"]
        yield {"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]}
        for piece in _pieces(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _events(head, message, finish, usage):
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in _deltas(message)]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    chunks.append({"choices": [], "usage": usage})
    for chunk in chunks:
        event = json.dumps({**head, "object": "chat.completion.chunk", **chunk})
        yield f"data: {event}\n\n".encode()
    yield b"data: [DONE]\n\n"
