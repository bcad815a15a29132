import pytest

from flowkeeper.text.fix_claims import claims_fix


@pytest.mark.parametrize(
    "title",
    [
        "Fix the total",
        "fix(cart)!: count the first price",
        "Fixed rounding",
        "cart: fixes rounding",
        "[cart] Fix rounding",
        "SHOP-12 Fix rounding",
        "Round totals to fix the report",
        "Tidy up and fix rounding",
        "Rounding fix",
        "A fix for rounding",
        "Bugfix/rounding",
        "BUG: totals are short",
        "🐛 Fix rounding",
        "Round totals, closes #12",
    ],
)
def test_titles_that_claim_a_fix(title):
    assert claims_fix(title)


@pytest.mark.parametrize(
    "title",
    [
        "Add a fixture for carts",
        "Read fixed widths",
        "Fixed-width columns",
        "Add a fix command",
        "Add --fix",
        "Run the linter with `fix`",
        "Allow a prefix",
        "Add a bug report form",
    ],
)
def test_titles_that_do_not(title):
    assert not claims_fix(title)


@pytest.mark.parametrize(
    ("description", "closes"),
    [
        ("Closes #12.", True),
        ("It also resolves: team/shop#12", True),
        ("Fixes https://github.example.com/team/shop/issues/12", True),
        ("Fixes #(issue)", False),
        ("Fixes #\n", False),
        ("See #12, which prefixes #13.", False),
        ("This may fix rounding too.", False),
    ],
)
def test_a_description_counts_only_when_it_closes_an_issue(description, closes):
    assert claims_fix("Round totals", description) == closes
