import pytest

from flowkeeper.server.setup.choices import Choices

GITHUB, ENTERPRISE, PLAYGROUND = "https://github.com", "https://git.example.com", "http://127.0.0.1:9000"


@pytest.mark.parametrize(
    ("github", "url", "reachable"),
    [
        (GITHUB, "https://bot.example.com", True),
        (GITHUB, "http://LOCALHOST:8080", False),
        (GITHUB, "http://[::1]:8080", False),
        (GITHUB, "http://192.168.1.5:8080", False),
        (GITHUB, "http://laptop.local", False),
        (GITHUB, "", False),
        (ENTERPRISE, "http://192.168.1.5:8080", True),
        (ENTERPRISE, "http://127.0.0.1:8080", False),
        (PLAYGROUND, "http://localhost:8080", True),
    ],
)
def test_the_public_url_must_be_one_that_github_can_reach(github, url, reachable):
    assert list(Choices.typed("Keeper", "", url).faults(github)) == ([] if reachable else ["public_url"])


def test_pasted_values_are_tidied():
    typed = Choices.typed(" Shop  Keeper ", "https://github.com/example/", " bot.example.com/webhook/ ")
    assert typed == Choices("Shop Keeper", "example", "https://bot.example.com")


def test_a_name_or_organisation_that_github_would_refuse_is_caught():
    assert list(Choices.typed("x" * 35, "a?b", "bot.example.com").faults(GITHUB)) == ["name", "organization"]
