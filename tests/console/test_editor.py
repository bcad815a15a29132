"""Listing flows, and saving one as a pull request."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from flowkeeper.handlers.validation import CHECK_NAME
from tests.support.signing_in import client, personal_token, signed_in

PATH = ".github/flowkeeper/flows/docs.yml"
DOCS = "name: docs\nstages:\n  - id: plan\n    agent: thinker\n"
CHANGED = f"{DOCS}    effort: high\n"


@pytest.fixture
def repo(new_repo):
    return new_repo({PATH: DOCS})


@pytest.fixture
def save(bench, repo):
    with signed_in(bench) as browser:
        address = f"/flows/{repo.full_name}"
        page = browser.get(f"{address}/edit", params={"file": "flows/docs.yml"})
        opened = {"file": "flows/docs.yml", "commit": re.search(r'data-commit="(\w+)"', page.text)[1]}
        yield lambda text=CHANGED, **more: browser.post(
            f"{address}/save", json=opened | {"text": text} | more
        )


def refusal(response):
    return html.unescape(re.search(r'role="alert">(.*?)</p>', response.text, re.DOTALL)[1])


def test_a_token_reads_flows_and_saves_none(bench, new_repo):
    files = {
        "docs.yml": DOCS,
        "fast.json": '{"name": "fast", "extends": "fast"}',
        "bad.yml": "name: bad\nstagse: 1",
    }
    repo = new_repo({f".github/flowkeeper/flows/{name}": text for name, text in files.items()})
    address = f"/flows/{repo.full_name}"
    with client(bench, headers={"authorization": f"Bearer {personal_token(bench)}"}) as agent:
        listing = agent.get(f"/api{address}").json()
        text = agent.get(f"/api{address}/text", params={"file": "flows/docs.yml"}).json()["text"]
        saving = {"file": "flows/docs.yml", "commit": listing["commit"], "text": CHANGED}
        assert agent.post(f"{address}/save", json=saving).status_code == 401
        assert agent.get(f"/api{address}/text", params={"file": "../flowkeeper.yml"}).status_code == 422

    flows = {flow["name"]: flow for flow in listing["flows"]}
    assert [flows[name]["origin"] for name in ("docs", "fast", "task")] == ["own", "replaced", "built-in"]
    assert "line 2: Unknown key `stagse`" in flows["bad"]["fault"]
    assert text == DOCS


def test_mistakes_and_warnings_are_in_the_viewers_language(bench, new_repo):
    unused = f"{DOCS}  - {{id: mend, agent: thinker, runOnlyWhenJumpedTo: true}}\n"
    repo = new_repo({PATH: unused, ".github/flowkeeper/flows/bad.yml": "name: bad\n<b>: 1"})
    said = {
        "": ("السطر 2: المفتاح <code>&lt;b&gt;</code>", "line 2: Unknown key <code>&lt;b&gt;</code>"),
        "/edit?file=flows/bad.yml": ("المفتاح <code>&lt;b&gt;</code>", "Unknown key <code>&lt;b&gt;</code>"),
        "/edit?file=flows/docs.yml": ("السطر <bdi>5</bdi></button>", "<code>mend</code> never runs"),
    }
    with signed_in(bench) as browser:
        for page, (arabic, english) in said.items():
            address = f"/flows/{repo.full_name}{page}" if page else f"/flows?repository={repo.full_name}"
            shown = browser.get(address, headers={"accept-language": "ar"}).text
            assert arabic in shown and english not in shown
            assert english in browser.get(address).text


def test_a_new_file_starts_as_a_valid_copy_under_a_free_name(bench, repo):
    with signed_in(bench) as browser:

        def new(kind, called, source=""):
            asked = {"kind": kind, "called": called, "source": source}
            return browser.get(f"/flows/{repo.full_name}/new", params=asked)

        for copy, words in (
            (new("flow", "no", "cheap"), "onFail: debug"),
            (new("role", "x", "coder"), "writes: all"),
        ):
            assert "The file is valid." in copy.text and words in copy.text
        assert [new(*taken).status_code for taken in (("flow", "Docs"), ("role", "readme"))] == [409, 409]
        misspelt = new("flow", "my flow")
    assert "A name has up to 64" in misspelt.text and 'value="my flow"' in misspelt.text


def test_retries_and_double_clicks_open_one_pull_request_which_is_the_persons_own(bench, repo, save):
    bench.hub.fail("POST", "/pulls$", 504, after_applying=True)
    assert "won't open a second" in refusal(save(note="It needs more thought."))
    with ThreadPoolExecutor() as pool:
        assert [each.status_code for each in pool.map(save, [CHANGED] * 2)] == [200, 200]
    bench.settle()

    [pull] = repo.pulls
    [commit] = pull.commits
    assert (pull.author, pull.title) == ("maintainer", "Change the docs flow")
    assert commit.email.startswith(f"{bench.hub.user('maintainer').id}+maintainer@users.noreply.")
    assert "@maintainer changed" in pull.body and f"({bench.service.url}/flows?repository=" in pull.body
    assert pull.body.endswith("It needs more thought.")
    assert repo.read(pull.head, PATH) == CHANGED
    assert pull.checks[CHECK_NAME].conclusion == "success"


def test_a_files_mode_stays_and_nobody_elses_change_is_proposed_with_it(bench, new_repo):
    # The playground makes such a file executable.
    repo = new_repo({PATH: f"#!\n{DOCS}"})
    with signed_in(bench) as browser:
        address = f"/flows/{repo.full_name}"
        saving = {"file": "flows/docs.yml", "commit": repo.resolve("main"), "text": f"#!\n{CHANGED}"}
        assert browser.post(f"{address}/save", json=saving).status_code == 200
        [pull] = repo.pulls
        assert repo.git.text("ls-tree", pull.head, PATH).startswith("100755")

        repo.commit(pull.branch, {"other.txt": "Theirs."}, by="reviewer")
        assert "Someone has changed the branch" in refusal(browser.post(f"{address}/save", json=saving))


def test_what_must_not_be_saved_is_refused_with_its_cause(repo, save):
    assert "already has this text" in refusal(save(DOCS.replace("\n", "\r\n")))
    assert "line 4: There is no role `thinkr`" in refusal(save(DOCS.replace("thinker", "thinkr")))
    assert "over 128 KiB" in refusal(save(DOCS + "#" * 140_000))
    for file in ("../workflows/ci.yml", "flows/../../flowkeeper.yml", "flows/a/b.yml", "schemas/flow.json"):
        assert "opens only" in refusal(save(file=file))
    assert "has the same name" in refusal(save('{"name": "docs"}', file="flows/docs.json"))

    repo.commit("main", {PATH: f"{DOCS}title: Theirs\n"}, by="reviewer")
    assert "saving would undo that" in refusal(save())
    repo.roles["maintainer"] = "read"
    assert "can no longer write" in refusal(save())
    assert (repo.pulls, list(repo.branches)) == ([], ["main"])


def test_a_flow_is_saved_with_just_the_new_roles_that_it_uses(repo, save):
    def role(name, text="---\nallowed-tools: [read, run]\n---\nLook.\n", **more):
        return {"file": f"agents/{name}.md", "text": text, **more}

    flow = DOCS.replace("thinker", "scribe") + "  - {id: think, agent: thinker}\n"
    assert "scribe.md, line 1: A role starts" in refusal(save(flow, roles=[role("scribe", "Look.")]))
    assert "opens only" in refusal(save(flow, roles=[role("../../workflows/scribe")]))

    refused = [{"do": "lines", "value": "tool " * 101}]
    assert "There is no role `scribe`" in refusal(save(flow, roles=[role("scribe", edits=refused)]))

    unanswered = [{"do": "tool", "key": "run", "value": False}]
    roles = [role("scribe", edits=unanswered), role("unused", "Broken."), role("thinker")]
    for _ in range(2):
        assert "It includes your new role <bdi>scribe" in save(flow, roles=roles).text

    [pull], path = repo.pulls, ".github/flowkeeper/agents/scribe.md"
    assert [file.path for file in pull.files] == [path, PATH]
    assert repo.read(pull.head, path) == "---\nallowed-tools: [read]\n---\nLook.\n"
    assert f"a new role, `{path}`" in pull.body


def test_a_merge_of_ones_own_pull_request_is_no_conflict(repo, save):
    save()
    repo.pull.merge()
    assert "already has this text" in refusal(save(proposed=CHANGED))
    assert "is open" in save(f"{CHANGED}title: Docs\n", proposed=CHANGED).text


def test_branch_rules_are_met_or_explained(repo, save):
    def starting(kind, pattern):
        return {"type": kind, "parameters": {"operator": "starts_with", "pattern": pattern}}

    repo.set_rules("*", starting("branch_name_pattern", "bot/"))
    assert "branchPrefix" in refusal(save())
    repo.commit("main", {".github/flowkeeper.yml": "branchPrefix: bot/\n"})
    repo.set_rules("main", "required_signatures", starting("commit_message_pattern", "chore:"))
    assert "starts with `chore:`" in refusal(save())

    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda title: save(title=title), ["chore: Think harder"] * 2)
        assert [each.status_code for each in answers] == [200, 200]
    [pull] = repo.pulls
    [commit] = pull.commits
    assert commit.sha in repo.branch_rules.signed_commits and commit.parents == [repo.resolve("main")]
    assert "Co-authored-by: maintainer <" in commit.message
