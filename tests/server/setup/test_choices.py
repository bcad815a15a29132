import pytest

from flowkeeper.server.setup.address import fault_in, tidy
from flowkeeper.server.setup.choices import Choices

GITHUB, ENTERPRISE, PLAYGROUND = "https://github.com", "https://git.example.com", "http://127.0.0.1:9000"


@pytest.mark.parametrize(
    ("github", "typed", "fault"),
    [
        (GITHUB, "http://LOCALHOST:8080", "can't reach"),
        (GITHUB, "http://[::1]:8080", "can't reach"),
        (GITHUB, "http://192.168.1.5:8080", "can't reach"),
        (GITHUB, "http://laptop.local", "can't reach"),
        (GITHUB, "https://127.1", "can't reach"),
        (GITHUB, "https://0x7f.0.0.1:8443", "can't reach"),
        ("https://acme.ghe.com", "http://10.0.0.5:8080", "can't reach"),
        (ENTERPRISE, "http://127.0.0.1:8080", "can't reach"),
        (GITHUB, "http://bot.example.com", "Use https"),
        (ENTERPRISE, "HTTP://bot.example.com", "Use https"),
        (GITHUB, "https://example.com/flowkeeper/", "path /flowkeeper"),
        (GITHUB, "bot.example.com/sign-in/callback", "path /sign-in"),
        (GITHUB, "https://bot.example.com/setup/abc", "setup link"),
        (GITHUB, "http://127.0.0.1:8080/setup/abc", "setup link"),
        *(
            (GITHUB, typed, "should be an address")
            for typed in (
                "",
                "https://",
                "https//bot.example.com",
                "https:/bot.example.com",
                "https:bot.example.com",
                "https://https://bot.example.com",
                "htps://bot.example.com",
                "https://bot..example.com",
                "https://bot.example.com,",
                "https://bot.example.com.",
                "https://bot.example.com:80800",
                "https://bot.example.com?a=b",
                "https://bot.example.com  |",
                "https://me:secret@bot.example.com",
            )
        ),
    ],
)
def test_an_address_that_would_not_work_is_refused_with_the_cause(github, typed, fault):
    assert fault in fault_in(tidy(typed), github)


@pytest.mark.parametrize(
    ("github", "typed", "taken"),
    [
        (GITHUB, "HTTPS://bot.example.com:8443/", "https://bot.example.com:8443"),
        (GITHUB, "httpbot.example.com", "https://httpbot.example.com"),
        (ENTERPRISE, "http://192.168.1.5:8080", "http://192.168.1.5:8080"),
        (PLAYGROUND, "http://[::1]:8080/webhook", "http://[::1]:8080"),
    ],
)
def test_an_address_that_github_can_reach_is_taken(github, typed, taken):
    assert (tidy(typed), fault_in(tidy(typed), github)) == (taken, None)


def test_pasted_values_are_tidied():
    typed = Choices.typed(" Shop  Keeper ", "https://github.com/example/", " bot.example.com/webhook/ ")
    assert typed == Choices("Shop Keeper", "example", "https://bot.example.com")


def test_a_name_or_organisation_that_github_would_refuse_is_caught():
    assert list(Choices.typed("x" * 35, "a?b", "bot.example.com").faults()) == ["name", "organization"]
