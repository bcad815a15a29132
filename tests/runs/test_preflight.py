import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.git.objects import FILE, Content
from flowkeeper.github.client import NoAccess
from flowkeeper.playground.github import moving
from flowkeeper.remotes.remote import is_our_branch
from flowkeeper.runs import preflight
from flowkeeper.runs.refusals import CannotStart


def pattern(kind, operator, text, negate=False):
    return {
        "type": f"{kind}_pattern",
        "parameters": {"operator": operator, "pattern": text, "negate": negate},
    }


def config(text):
    return load_catalog({".github/flowkeeper.yml": text.encode()}).config


def test_only_the_apps_owner_is_served_unless_others_are_listed(place):
    for listed in ("", "other, acme-corp"):
        with pytest.raises(CannotStart, match=r"does not serve `acme`.*FLOWKEEPER_ALLOWED_OWNERS"):
            preflight.admit(place.remote_with(allowed_owners=listed))
    for listed in ("other, @ACME", "*"):
        preflight.admit(place.remote_with(allowed_owners=listed))

    place.stage.app.owner = place.repo.owner
    preflight.admit(place.remote_with())


def test_permissions_count_once_accepted_and_only_where_the_flow_needs_them(place):
    place.stage.installation.unaccepted = {"checks", "statuses"}
    with pytest.raises(CannotStart, match=r"needs `checks: write`, `statuses: read`, which.*accepts them"):
        place.cleared()
    place.cleared(flow="plan")

    place.stage.installation.unaccepted = set()
    place.cleared()
    del place.hub.requests[:]
    place.cleared()
    assert [call.path.rpartition("/rules/branches/")[2] for call in place.hub.requests] == [
        "main",
        "flow/1-a-bug",
    ]


def test_each_rule_that_would_refuse_is_named_with_its_remedy(place):
    place.repo.set_rules("flow/*", "pull_request", pattern("branch_name", "starts_with", "bot/"))
    place.repo.set_rules("main", "pull_request", pattern("commit_author_email", "ends_with", "@acme.example"))
    place.repo.set_rules("m*", pattern("commit_message", "regex", r"^\pL+: "))

    with pytest.raises(CannotStart) as refusal:
        place.cleared()

    lines = [line for line in str(refusal.value).splitlines() if line.startswith("- ")]
    for line, words in zip(
        lines, ["bypass list", "`branchPrefix`", "that email address", "`commitPrefix`"], strict=True
    ):
        assert words in line
    assert "refuses `flow/1-a-bug`, which does not meet the condition `starts_with bot/`" in lines[1]


def test_a_bypass_or_a_persons_own_branch_gets_past_the_rules_for_ours(place):
    place.repo.set_rules("flow/*", "creation", "update")
    place.cleared("topic", kind="pull")
    place.repo.set_rules("topic", "update")
    with pytest.raises(CannotStart, match="creation"):
        place.cleared("topic", kind="pull")

    place.repo.branch_rules.bypassed.add("flow/*")
    run = place.start()
    assert place.push(run, place.job(run, {"a": Content(FILE, b"1")})).branch == "flow/1-a-bug"


def test_the_prefixes_and_the_sign_off_meet_the_rules(place):
    checks = {"strict_required_status_checks_policy": True, "required_status_checks": [{"context": "ci"}]}
    place.repo.set_rules("main", {"type": "required_status_checks", "parameters": checks})
    place.repo.set_rules(
        "*",
        pattern("branch_name", "regex", "^bots/fix/"),
        pattern("commit_message", "regex", r"^(chore|fix): "),
        pattern("commit_message", "contains", "Signed-off-by"),
        pattern("commit_message", "contains", "WIP", negate=True),
    )
    run = place.start(config='{branchPrefix: bots/fix, commitPrefix: "chore:", signOff: true}')
    assert run.spec.rules.up_to_date

    messages = []
    for description in ("fix: Add it\n\nWhy.", "Add it\n\nWIP", "WIP"):
        run.stages["ship"].artifact = description
        pushed = place.push(run, place.job(run, {"a": Content(FILE, b"1")}, hand_over=True))
        messages.append(place.repository.describe(pushed.head, "%B"))

    author = place.repository.describe(pushed.head, "%an <%ae>")
    trailers = f"\n\nFlowkeeper-Run: run\nSigned-off-by: {author}"
    assert messages == [
        each + trailers for each in ("fix: Add it\n\nWhy.", "chore: Add it", "chore: Update the change")
    ]
    assert pushed.branch == "bots/fix/1-a-bug-3"


def test_branches_under_the_prefix_and_the_default_one_are_not_trusted():
    own = config("branchPrefix: bots/fix/")

    assert all(is_our_branch(name, own) for name in ("bots/fix/1", "bots-fix-1", "flow/1", "flow-1"))
    assert not any(is_our_branch(name, own) for name in ("bots/fixture", "flowchart", "main"))


@pytest.mark.parametrize(
    "text",
    [
        *(f"branchPrefix: '{each}'" for each in ("a..b", "-x", "a.lock/", "refs/heads/", "a b", "a//")),
        "signOff: maintainer",
        'signOff: "a\\nb <c@d>"',
        "projects: [../elsewhere]",
        "projects: [{path: 'a; b'}]",
        "projects: [api, ./api/]",
        "{test: pytest, projects: [api]}",
    ],
)
def test_a_value_that_could_not_work_is_refused_with_its_line(text):
    with pytest.raises(DefinitionError, match="line 1"):
        config(text)


def test_the_client_follows_a_rename_and_tells_each_barrier_from_an_outage(place):
    client, installation = place.remote.repo, place.stage.installation
    place.repo.open_issue("A bug")
    client.comment(1, "before")
    moving.rename(place.repo, "store")
    assert len(client.comments(1)) == 1
    client.comment(1, "after")
    assert (client.name, len(place.repo.issue(1).comments)) == ("acme/store", 2)

    barriers = []
    for act in (lambda: moving.archive(place.repo), installation.suspend, installation.uninstall):
        act()
        with pytest.raises(NoAccess) as error:
            client.comment(1, "never")
        barriers.append(error.value.access_loss)
    assert barriers == ["archived", "suspended", "removed"]
