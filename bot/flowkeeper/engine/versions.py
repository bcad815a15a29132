"""What people were last shown of a stage's work, and how that differs from the round before."""

from flowkeeper.engine.data import Data, Snapshot


class Remark(Data):
    """The beginning of a note or a request for changes, to remind people of it."""

    author: str
    text: str
    # The files of its inline comments.
    paths: list[str] = []


class Changes(Data):
    round: int
    asked: list[Remark] = []
    # Whether the run has changed any file yet.
    has_code: bool
    in_code: bool
    # None where there is no document, or none to compare it with.
    in_document: bool | None
    document: str
    # The document is the pull request's description.
    is_description: bool
    # The base branch was merged in meanwhile.
    has_new_base: bool = False
    # These three are empty if git could not compare the versions. So is a long patch.
    files: list[str] = []
    patch: str = ""
    # The job under whose key the whole patch is stored.
    source: str = ""


class Version(Data):
    work: Snapshot
    base: str
    document: str | None
    attempt: int
    notes_read: int
    # Shown while the run was confidential.
    private: bool
    # None for a first round that nobody's request has led to.
    changes: Changes | None = None
