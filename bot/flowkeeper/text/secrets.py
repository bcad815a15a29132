"""Finding and hiding credentials in text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from flowkeeper.text.spans import Span, splice

REDACTED = "[redacted]"
# A shorter value, such as the "none" given to a local model server, is also an ordinary word.
MIN_KNOWN_LENGTH = 8

# Each shape starts with a literal, which lets the regular expression engine skip ahead quickly.
_TOKENS = [
    (kind, re.compile(shape, re.ASCII))
    for kind, shape in [
        ("GitHub token", r"gh[pousr]_(?=[a-z]{36}|(?=[\w.-]{36})[a-z_.-]{0,35}[A-Z0-9])[\w.-]*[\w-]"),
        ("GitHub token", r"github_pat_\w{50,}"),
        ("Flowkeeper token", r"fk[ps]_[0-9a-f]{64}"),
        ("Anthropic key", r"sk-ant-[a-z]{2,10}\d\d-[\w-]{32,}"),
        ("OpenRouter key", r"sk-or-v1-[0-9a-f]{48,}"),
        ("OpenAI key", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48,})"),
        ("Google API key", r"AIza[\w-]{35,}"),
        ("Google access token", r"ya29\.[\w.-]{40,}"),
        ("Bedrock API key", r"(?:ABSK|bedrock-api-key-)[A-Za-z0-9+/]{100,}={0,2}"),
        ("AWS access key", r"A[KS]IA[A-Z2-7]{16}\b"),
        ("Slack token", r"xox[abeprs]-\d{8,}-[A-Za-z0-9-]{20,}"),
        ("Stripe key", r"[rs]k_live_[A-Za-z0-9]{24,}"),
        ("GitLab token", r"glpat-[\w-]{20,}(?:\.\w{2}\.\w{9})?"),
        ("npm token", r"npm_[A-Za-z0-9]{36}\b"),
        ("PyPI token", r"pypi-AgE[\w-]{50,}"),
        ("Hugging Face token", r"hf_[A-Za-z]{34}\b"),
    ]
]
_ESCAPE = re.compile(r"\\([^\w\s]|_)|\u200b")
_PLACEHOLDER = re.compile(r"EXAMPLE|[xX]{10}|0{10}")
_INSIDE_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})(?<![0-9]m)")

# Between a key's lines: real or escaped line ends, a string literal's quotes, a diff's signs.
_GAP = r"""(?>(?:\\[nr]|[\s"',>#+-]){0,200})"""
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}){{0,4}}"
    rf"(?>(?:{_GAP}[A-Za-z0-9+/]{{40,}}+={{0,2}})+)"
    rf"(?:(?:{_GAP}[A-Za-z0-9+/=]++){{0,2}}{_GAP}END [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----)?"
)
_SIGNED_TOKEN = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}", re.ASCII)
# A password that starts like a variable or a placeholder is code.
_URL_PASSWORD = re.compile(r"""://[^\s/:@"'`]{0,200}+:(?![${<%*\[])([^\s/"'`]{1,2000})@(?=[\w\[])""")


def find_secret(text: str, known: Iterable[str] = ()) -> str | None:
    """Name the kind of a secret in the text. Only sure matches count, since one refuses a change."""
    return next((kind for kind, _ in _sure_secrets(text, known)), None)


def secrets_in(text: str, known: Iterable[str] = ()) -> dict[str, str]:
    """The kind of each sure secret, by a value that is the same however a key is wrapped or quoted."""
    found = ((kind, text[start:end]) for kind, (start, end) in _sure_secrets(text, known))
    return {_key_body(value) if kind == "private key" else value: kind for kind, value in found}


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Hide all that `find_secret` finds, and also signed tokens and the passwords in URLs."""
    known = tuple(known)
    spans = _to_hide(text, known)
    # Escaping for Markdown puts characters into a secret, which a reader wouldn't see.
    if added := [match.start() - count for count, match in enumerate(_ESCAPE.finditer(text))]:
        shown = _to_hide(_ESCAPE.sub(r"\1", text), known)
        spans += [(start + bisect_left(added, start), end + bisect_left(added, end)) for start, end in shown]
    return splice(text, ((start, end, REDACTED) for start, end in spans))


def _to_hide(text: str, known: Iterable[str]) -> list[Span]:
    spans = [span for _, span in _sure_secrets(text, known)]
    spans += [match.span() for match in _SIGNED_TOKEN.finditer(text)]
    return spans + [match.span(1) for match in _URL_PASSWORD.finditer(text)]


def _sure_secrets(text: str, known: Iterable[str]) -> Iterator[tuple[str, Span]]:
    for value in map(str.strip, known):
        if len(value) >= MIN_KNOWN_LENGTH and value in text:
            for match in re.finditer(re.escape(value), text):
                yield "configured secret", match.span()
    for match in _PRIVATE_KEY.finditer(text):
        yield "private key", match.span()
    for kind, shape in _TOKENS:
        for match in shape.finditer(text):
            if _looks_random(match[0]) and not _INSIDE_WORD.match(text, match.start()):
                yield kind, match.span()


def _key_body(key: str) -> str:
    """Its letters and digits. A plus may be a diff's sign, so none counts."""
    return re.sub(r"-----(BEGIN|END) [A-Z0-9 ]+-----|\\[nr]|[^A-Za-z0-9/]", "", key)


def _looks_random(token: str) -> bool:
    """Documentation fills a token's shape with noughts, crosses or the word EXAMPLE."""
    return not _PLACEHOLDER.search(token)
