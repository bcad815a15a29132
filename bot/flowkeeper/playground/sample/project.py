"""The sample repository. Its files are stored with an extra suffix, so that our own tools pass over them."""

from collections.abc import Mapping
from pathlib import Path

from flowkeeper.definitions.catalog import kind_of
from flowkeeper.playground.github.issues import Issue
from flowkeeper.playground.github.repos import Repo

_ROOT = Path(__file__).with_name("repository")

FILES = {
    path.relative_to(_ROOT).with_suffix("").as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(_ROOT.rglob("*.txt"))
}

ISSUE_TITLE = "Billing day slips to the 28th after February"
ISSUE_BODY = """\
A customer subscribed on 31 January. February's invoice went out on the 28th, as it should, but so has \
every invoice since.

```python
>>> Subscription(date(2025, 1, 31)).billing_dates(3)
[datetime.date(2025, 1, 31), datetime.date(2025, 2, 28), datetime.date(2025, 3, 28)]
```

I expected 31 March. Perhaps `add_months` gets the length of the month wrong?
"""


def open_issue(repo: Repo) -> Issue:
    return repo.open_issue(ISSUE_TITLE, ISSUE_BODY, by="teammate")


def start_afresh(files: Mapping[str, str], repo: Repo) -> Issue:
    """In the same repository, since the console would hide a new one from a session for up to a minute."""
    for thread in repo.threads:
        thread.close()
    main = repo.default_branch
    added = {path: None for path in repo.paths(main) if kind_of(path) not in ("flow", "role")}
    changes = {path: text for path, text in {**added, **files}.items() if repo.read(main, path) != text}
    if changes:
        repo.commit(main, changes, message="Put the sample back")
    return open_issue(repo)
