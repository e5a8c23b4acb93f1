"""Answers a server's questions, in whichever way its era asks them."""

import contextlib
import queue
import time
from collections.abc import Callable
from dataclasses import dataclass

from .client import MODERN, PATIENCE, Client, Json, RpcError

ANSWERS_ALL: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}

YES: Json = {"action": "accept", "content": {"approve": True}}
ADA: Json = {"action": "accept", "content": {"name": "Ada"}}
POEM: Json = {"role": "assistant", "content": {"type": "text", "text": "Hay."}, "model": "small"}
ROOTS: Json = {"roots": [{"uri": "file:///stable", "name": "stable"}]}

#: A method and its params.
Request = tuple[str, Json]
Answerer = Callable[[Json], Json]


def call(tool: str, /, **arguments: object) -> Request:
    return "tools/call", {"name": tool, "arguments": arguments}


def is_approval(question: Json) -> bool:
    return "approve" in question.get("params", {}).get("requestedSchema", {}).get("properties", {})


def agreeably(question: Json) -> Json:
    if question["method"] != "elicitation/create":
        return {"sampling/createMessage": POEM, "roots/list": ROOTS}[question["method"]]
    if question["params"].get("mode") == "url":
        return {"action": "accept"}
    return YES if is_approval(question) else ADA


@dataclass
class Talk:
    """A finished request, and each question on the way, with `method` and `params`."""

    result: Json
    questions: list[Json]

    @property
    def messages(self) -> list[str]:
        return [question["params"]["message"] for question in self.questions]


def talk(client: Client, request: Request, answer: Answerer = agreeably) -> Talk:
    """Sees a request through all its rounds. In the older era, it drops notifications."""
    questions: list[Json] = []
    if client.era >= MODERN:
        result = client.request(*request)
        while result.get("resultType") == "input_required":
            assert len(questions) < 1000, "the questions never end"
            questions += result["inputRequests"].values()
            result = client.request(*answered(request, result, answer))
        return Talk(result, questions)

    pending = client.start(*request)
    deadline = time.monotonic() + PATIENCE
    while not pending.reply.done() and time.monotonic() < deadline:
        with contextlib.suppress(queue.Empty):
            if "id" in (message := client.notifications.get(timeout=0.005)):
                questions.append(message)
                client.reply(message["id"], answer(message))
    return Talk(pending.result(0), questions)


def answered(request: Request, asked: Json, answer: Answerer = agreeably) -> Request:
    """The next round of a request that ended in the `input_required` result `asked`."""
    method, params = request
    answers = {key: answer(question) for key, question in asked["inputRequests"].items()}
    return method, {**params, "inputResponses": answers, "requestState": asked["requestState"]}


def refusal(client: Client, request: Request, answer: Answerer = agreeably) -> str:
    """Why a request failed, whether that came as a tool error or as a JSON-RPC error."""
    try:
        result = talk(client, request, answer).result
    except RpcError as error:
        return str(error)
    assert result.get("isError"), f"the request succeeded: {result}"
    return "\n".join(block["text"] for block in result["content"])
