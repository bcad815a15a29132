"""What a run that answers a question is given, and what programs make of its answer."""

from flowkeeper.engine.data import Data


class Offer(Data):
    """A command that an answer may suggest. Only a person can give it."""

    # What follows `/flow`.
    word: str
    # For the agent.
    does: str
    needs_text: bool = False


class OtherRun(Data):
    """The run of the issue or pull request, as it stood when the question was asked."""

    flow: str
    # Where it stands and what programs have found, in Markdown.
    state: str
    # Its artifacts, and its diff where the checkout lacks that, by file name.
    documents: dict[str, str] = {}


class Question(Data):
    # The review thread that it was asked in, and the place that the thread is about.
    thread: int | None = None
    path: str = ""
    line: int | None = None
    # One of our own comments began that thread.
    is_on_finding: bool = False
    is_closed: bool = False
    # GitHub's web address. Empty in a checkout, whose commit may be on no server.
    site: str = ""
    offers: list[Offer] = []
    run: OtherRun | None = None


class Answer(Data):
    # Markdown, in which each citation of lines that exist is a permalink.
    text: str
    # The other citations.
    astray: list[str] = []
    # The command that it offers: the word after `/flow`, and the text after that.
    word: str = ""
    words_after: str = ""
