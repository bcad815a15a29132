"""Where the person's token may go."""

import httpx
import pytest
from mcp.server.mcpserver.exceptions import ToolError

from flowkeeper.mcp_server.connection import ApiClient, Misconfigured, server_address


@pytest.mark.parametrize(
    ("url", "token", "remedy"),
    [
        ("", "fkp_a", "Set FLOWKEEPER_URL"),
        ("bot.example", "fkp_a", "address and nothing more"),
        ("https://me:word@bot.example", "fkp_a", "address and nothing more"),
        ("http://bot.example", "fkp_a", "unencrypted"),
        ("http://localhost.bot.example", "fkp_a", "unencrypted"),
        ("http://10.0.0.5:8080", "fkp_a", "unencrypted"),
        ("https://bot.example", "", "https://bot.example/tokens"),
        ("https://bot.example", "ghp_forGitHub", "starts with fkp_"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_sent(url, token, remedy):
    with pytest.raises(Misconfigured, match=remedy):
        ApiClient({"FLOWKEEPER_URL": url, "FLOWKEEPER_TOKEN": token})


@pytest.mark.parametrize(
    "typed", ["http://[::1]:8080", " HTTP://[::1]:8080/\r\n", '"http://[::1]:8080/api/"']
)
def test_an_address_is_taken_as_people_paste_it(typed):
    assert server_address({"FLOWKEEPER_URL": typed}) == "http://[::1]:8080"


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        (httpx.Response(307, headers={"location": "/elsewhere"}), "the token is not sent on"),
        (httpx.Response(200, html="<h1>Welcome</h1>"), "not as Flowkeeper's API does"),
        (httpx.Response(401, json={"error": "Sign in."}), "wrong, expired or revoked"),
        (httpx.ConnectError, "could not be reached"),
    ],
)
def test_another_answer_than_the_apis_is_explained_and_not_followed(respx_mock, answer, remedy):
    server = respx_mock.route(host="bot.test").mock(side_effect=[answer])
    connection = ApiClient({"FLOWKEEPER_URL": "https://bot.test", "FLOWKEEPER_TOKEN": "fkp_a"})

    with pytest.raises(ToolError, match=remedy):
        connection.ask("GET", "runs", "../tokens?")
    assert [call.request.url.raw_path for call in server.calls] == [b"/api/runs/..%2Ftokens%3F"]
