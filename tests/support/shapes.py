"""Holds the playground's answers to the shape of GitHub's recorded ones."""

from collections import defaultdict

from tests.support.endpoints import endpoint_of
from tests.support.openapi import is_described
from tests.support.recordings import recordings

QUOTA = {f"x-ratelimit-{name}" for name in ("limit", "remaining", "reset", "resource")}


def departures(answers):
    """`answers` are httpx's. Those to an installation must have been given under a rate limit."""
    by_endpoint = defaultdict(list)
    # Signing in answers with a form, unless JSON is asked for.
    for each in (each for each in answers if "urlencoded" not in each.headers.get("content-type", "")):
        by_endpoint[endpoint_of(each.request.method, each.url.path)].append(each)
    for endpoint in by_endpoint.keys() & recordings().keys() - {None}:
        recorded = recordings()[endpoint]
        given = {each.status_code for each in by_endpoint[endpoint]}
        usual = {each.status for each in recorded if each.status < 300} or {each.status for each in recorded}
        if min(usual) < 400 and not given & usual:
            yield f"{endpoint}: answers {given}, not {usual}"
        for answer in by_endpoint[endpoint]:
            if alike := [each for each in recorded if each.status == answer.status_code]:
                problems = *_of_headers(answer, alike), *_of_body(answer, alike)
                yield from (f"{endpoint} {answer.status_code}: {problem}" for problem in problems)


def _of_headers(answer, alike):
    """Only those that our client reads."""
    read = {"location", "etag"} if answer.request.method == "GET" else {"location"}
    read |= QUOTA if "ghs_" in answer.request.headers.get("authorization", "") else set()
    for name in read & {name for each in alike for name in each.headers} - set(answer.headers):
        yield f"lacks the header {name}"
    kinds = {each.headers.get("content-type") for each in alike} - {None}
    if answer.content and kinds and answer.headers["content-type"] not in kinds:
        yield f"is {answer.headers['content-type']}, not {kinds}"


def _of_body(answer, alike):
    """A field is owed if every recording has it. One that none has may be newer, if GitHub describes it."""
    types, owed = defaultdict(set), {}
    for place, value in (field for each in alike for field in _fields(each.body)):
        types[place].add(type(value))
        if isinstance(value, dict):
            owed[place] = owed.get(place, value.keys()) & value.keys()
    endpoint = endpoint_of(answer.request.method, answer.url.path)
    for place, value in _fields(answer.json() if answer.content else None):
        name, known = ".".join(place) or "the body", types.get(place, set()) - {type(None)}
        if value is not None and known and type(value) not in known:
            yield f"{name} is {type(value)}, not {known}"
        if isinstance(value, dict) and place[-1:] != ("permissions",):
            yield from (f"{name} lacks {key}" for key in owed.get(place, set()) - value.keys())
        is_new = answer.is_success and place not in types and place[:-1] in owed
        if is_new and not is_described(endpoint, answer.status_code, place):
            yield f"{name} is neither recorded nor described"


def _fields(value, place=()):
    yield place, value
    # Its keys are the permissions that happen to be held.
    if isinstance(value, dict) and place[-1:] != ("permissions",):
        for name, each in value.items():
            yield from _fields(each, (*place, name))
    elif isinstance(value, list):
        for each in value:
            yield from _fields(each, (*place, "[]"))
