"""Which command or flow a writer meant by a word that is neither."""

from collections.abc import Iterable
from difflib import get_close_matches

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.names import COMMAND_WORDS

_OTHER_WORDS = {
    "approve": "accept agree confirm lgtm looks-good ok okay yes",
    "revise": "change changes deny no reject request-changes rework",
    "note": "answer comment hint reply say tell",
    "status": "cost info progress state",
    "resume": "continue go proceed unpause",
    "retry": "again re-run redo rerun restart",
    "cancel": "abort close end exit halt kill pause quit stop",
    "export": "download pdf",
    "remember": "memorise memorize memory rule",
    "help": "commands flows list run start usage",
    "bugfix": "bug debug fix hotfix repair",
    "task": "do implement",
    "ask": "explain how question why",
}
_MEANINGS = {word: meant for meant, words in _OTHER_WORDS.items() for word in words.split()}
# Below this, ordinary words resemble a name: "please" would be "plan".
_LIKENESS = 0.7
_LONGEST_WORD = 80
_SHORTEST_BEGINNING = 3


def builtin_flows() -> list[str]:
    return load_catalog({}).flow_names


def meant_by(word: str, flows: Iterable[str], following: str = "") -> str | None:
    """The word after `/flow` that was most likely meant. `following` is the text after the typed one."""
    known, word = [*flows, *COMMAND_WORDS], word[:_LONGEST_WORD].lower()
    after = next(iter(following.lower().split(maxsplit=1)), "").rstrip(".,:;!")
    # As in `/flow fix ci`, and `/flow run bugfix`.
    pair, second = f"{word}-{after}", after if word in ("run", "start", "please") else None
    guesses = [word, pair, second, _MEANINGS.get(pair), _MEANINGS.get(word)]
    begun = [name for name in known if name.startswith(word)]
    if len(begun) == 1 and len(word) >= _SHORTEST_BEGINNING:
        guesses += begun
    guesses += get_close_matches(word, known, n=1, cutoff=_LIKENESS)
    return next((guess for guess in guesses if guess in known), None)
