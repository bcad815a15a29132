"""The sample repository. Its files are stored with an extra suffix, so that our own tools pass over them."""

from pathlib import Path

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
