import httpx
import pytest

from flowkeeper.console.rendering import own_path
from flowkeeper.console.security import MAX_BODY_BYTES


@pytest.fixture
def anyone(bench):
    with httpx.Client(base_url=bench.service.url, trust_env=False, timeout=60) as client:
        yield client


def test_a_page_has_a_strict_policy_and_follows_the_browsers_language_until_one_is_chosen(anyone, bench):
    page = anyone.get("/nowhere", headers={"accept-language": "ar-EG,en;q=0.5"})
    assert (page.status_code, page.headers["cache-control"]) == (404, "no-store")
    assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert '<html lang="ar" dir="rtl" data-theme="auto">' in page.text

    choice = {"language": "en", "theme": "dark", "back": "/nowhere"}
    anyone.post("/preferences", data=choice, headers={"origin": bench.service.url})
    page = anyone.get("/nowhere", headers={"accept-language": "ar"})
    assert '<html lang="en" dir="ltr" data-theme="dark">' in page.text


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://elsewhere.example"},
        {"origin": "null", "sec-fetch-site": "cross-site"},
        {"origin": "http://127.0.0.1:1", "sec-fetch-site": "same-site"},
        {"cookie": "theme=dark"},
    ],
)
def test_a_form_from_another_site_is_refused(anyone, headers):
    answer = anyone.post("/preferences", data={"theme": "dark"}, headers=headers)
    assert (answer.status_code, "set-cookie" in answer.headers) == (403, False)


def test_a_load_balancers_cookie_does_not_turn_a_token_away(anyone):
    headers = {"authorization": "Bearer fkp_unknown", "cookie": "balancer=7"}
    assert "token is unknown" in anyone.post("/api/runs/any/hurry", headers=headers).json()["error"]
    assert anyone.post("/sign-out", headers=headers).status_code == 403


def test_an_address_that_no_database_can_look_up_is_not_found(anyone):
    assert [anyone.get(path).status_code for path in ("/runs/a%00", "/api/runs?flow=%00")] == [404, 404]


def test_a_body_past_the_limit_is_refused(anyone):
    assert anyone.post("/preferences", content=b"a" * (MAX_BODY_BYTES + 1)).status_code == 413
    assert anyone.post("/preferences", content=iter([b"a"])).status_code == 411


@pytest.mark.parametrize(
    "wanted", ["//other.example", "/\\other.example", "/\t/other.example", "http://a.b", ""]
)
def test_a_redirect_stays_on_the_console(wanted):
    assert (own_path(wanted), own_path("/runs/a?tab=diff")) == ("/", "/runs/a?tab=diff")
