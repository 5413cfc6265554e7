"""The ways to make one request. Each gives a function that makes it and returns the `Answer`."""

import json
from functools import cache

import litellm
import openai

import litellm_glm
from benchmarks.answers import Answer, events_in
from benchmarks.routes import ROUTES
from tests.support.samples import KEY


def requester(lab, interface, provider, workload):
    """A plain function for `sync`, and otherwise an async one. Either takes extra headers."""
    address, request = lab.address(workload), workload.request
    if interface in ROUTES:
        path, translated, reader = ROUTES[interface]
        body = {"model": f"{provider}-{workload.name}", **translated(request)}
        return _posting(lab, lab.proxy_for(interface).url + path, body, reader, workload.streamed)
    if interface == "sync":
        return _blocking(litellm.completion, lab.target(provider, workload) | request)
    if interface == "async" or provider == "zai":  # the twin of every async interface
        return _awaiting(litellm.acompletion, lab.target(provider, workload) | request)
    request = {"model": "glm-5.2", **request}
    if interface == "http":
        return _posting(lab, f"{address}/chat/completions", request, "take_chat", workload.streamed)
    client = litellm_glm.wrap(_openai_client().with_options(base_url=address), {"host": workload.host})
    return _awaiting(client.chat.completions.create, request)


@cache
def _openai_client():
    return openai.AsyncOpenAI(base_url="http://127.0.0.1", api_key=KEY, max_retries=0)


def _blocking(create, arguments):
    def ask(**extra):
        answer, response = Answer(), create(**arguments, **extra)
        for each in response if arguments.get("stream") else [response]:
            answer.take_object(each)
        return answer

    return ask


def _awaiting(create, arguments):
    async def ask(**extra):
        answer, response = Answer(), await create(**arguments, **extra)
        if arguments.get("stream"):
            async for chunk in response:
                answer.take_object(chunk)
        else:
            answer.take_object(response)
        return answer

    return ask


def _posting(lab, url, body, reader, streamed):
    session = lab.session

    async def ask(**extra):
        async with session.post(url, data=json.dumps(body | extra).encode()) as response:
            content = await response.read()
        assert response.status == 200, content[:500]
        answer = Answer()
        for event in events_in(content, streamed):
            getattr(answer, reader)(event)
        return answer

    return ask
