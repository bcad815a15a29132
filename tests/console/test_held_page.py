"""An approval from this page may answer the last gate, so the page shows what the comment does."""

from flowkeeper.engine import events
from tests.support.engine import World
from tests.support.signing_in import signed_in
from tests.support.stored_runs import placed, store


def test_a_hold_that_answers_the_last_gate_says_so_and_shows_the_description(bench, repo):
    world = World(trusted=False)
    world.answers = {"ship": [{"artifact": "It counts all prices."}]}
    world.settle()
    world.command(events.Approve)
    world.command(events.AddNote, text="Mind empty lists.")
    store(bench.database, placed(world.run, "last-hold", repo.id, repository=repo.full_name))

    page = signed_in(bench).get("/runs/last-hold/held").text

    assert all(each in page for each in ("It counts all", "also answers the last gate", "Mind empty lists."))
