from datetime import timedelta

from flowkeeper.handlers import missed_webhooks
from flowkeeper.handlers.missed_webhooks import MissedWebhooks
from flowkeeper.intake.webhook import RECEIPT
from flowkeeper.store import copying, inbox, pruning
from flowkeeper.store.database import Database
from flowkeeper.store.pruning import DAY


class Bot:
    own_login = "flowkeeper[bot]"

    def __init__(self, site):
        self.site, self.commands, self.changes = site, [], []
        self.issue = site.stage.repo.open_issue("A bug")
        self.search = MissedWebhooks(site.process().app, site.database, self, site.clock).search
        self.note_change = self.changes.append

    def store(self, delivery):
        with self.site.database.writing() as connection:
            if inbox.add(connection, (delivery.guid, "key", "{}")):
                self.commands.append(delivery.payload.comment.body)
                inbox.mark_handled(connection, *inbox.waiting(connection, "key", 1))

    def miss(self, *comments, ago=0):
        webhooks = self.site.hub.webhooks
        for text in comments:
            self.issue.comment(text)
        for delivery in webhooks.held:
            delivery.sent_at = self.site.hub.now() - timedelta(seconds=ago)
        webhooks.fail()
        webhooks.hold()
        return webhooks.log[-1]

    def relay(self, text):
        self.issue.comment(text)
        webhooks = self.site.hub.webhooks
        for delivery in webhooks.held:
            delivery.sent_at = self.site.hub.now()
        webhooks.swallow()
        webhooks.hold()
        return webhooks.log[-1]

    def start(self, database=None):
        site = self.site
        site.advance(5)
        self.search = MissedWebhooks(
            site.process().app, database or site.database, self, site.clock, site.clock()
        ).search
        self.search()
        site.advance(5)

    @property
    def payloads_read(self):
        return sum("/deliveries/" in call.path for call in self.site.hub.requests)


def test_failed_deliveries_are_read_once_each_in_their_order_over_several_sweeps(site_on_each, monkeypatch):
    monkeypatch.setattr(missed_webhooks, "PAGE_SIZE", 3)
    monkeypatch.setattr(missed_webhooks, "PAGES_AT_ONCE", 2)
    monkeypatch.setattr(missed_webhooks, "PAYLOADS_AT_ONCE", 7)
    bot, notes = Bot(site_on_each), [f"/flow note {number}" for number in range(8)]
    bot.search()
    bot.miss("Only a remark.", *notes)
    site_on_each.advance(2 * DAY)

    progress = []
    for _ in range(4):
        bot.search()
        progress.append(len(bot.commands))

    assert (progress, bot.commands, bot.payloads_read) == ([0, 6, 8, 8], notes, 9)


def test_a_first_start_leaves_old_commands_alone_even_if_they_fail_again(site):
    bot = Bot(site)
    old = bot.miss("/flow cancel", ago=DAY)
    site.hub.webhooks.redeliver(old)
    bot.miss("/flow status", ago=60)

    bot.search()

    assert bot.commands == ["/flow status"]


def test_a_delivery_that_arrived_but_timed_out_is_not_read_even_after_the_inbox_forgets_it(site, monkeypatch):
    bot = Bot(site)
    bot.search()

    def time_out():
        with site.database.writing() as connection:
            inbox.add(connection, (bot.miss("/flow resume").guid, "key", "{}"))
            inbox.mark_handled(connection, *inbox.waiting(connection, "key", 1))

    time_out()
    bot.search()
    time_out()
    site.advance(8 * DAY)
    with monkeypatch.context() as patch:
        patch.setattr("time.time", site.clock)
        pruning.prune(site.database, 30, 0)
    bot.search()

    assert (bot.commands, bot.payloads_read) == ([], 0)


def test_an_outage_in_mid_sweep_loses_nothing_and_changes_of_access_are_heard_too(site):
    bot = Bot(site)
    site.stage.installation.suspend()
    bot.miss()
    site.stage.installation.unsuspend()
    last = bot.miss("/flow note one", "/flow note two")
    site.hub.fail("GET", f"/deliveries/{site.hub.webhooks.log.index(last)}$", 503)

    bot.search()
    assert bot.commands == []
    bot.search()

    assert bot.commands == ["/flow note one", "/flow note two"]
    assert [change.action for change in bot.changes] == ["suspend", "unsuspend"]


def test_what_a_relay_took_during_a_stop_is_read_once_and_successes_cost_nothing_otherwise(site_on_each):
    bot = Bot(site_on_each)
    bot.relay("/flow note before the first start")
    bot.start()
    bot.relay("/flow note answered by us").answer_headers = {RECEIPT.title(): "1"}
    bot.search()
    assert bot.payloads_read == 0

    bot.relay("/flow note while down")
    bot.start()
    bot.start()
    site_on_each.advance(300)
    bot.relay("/flow note while up")
    bot.search()
    assert (bot.commands, bot.payloads_read) == (["/flow note while down"], 2)

    for _ in range(3):
        site_on_each.advance(400)
        bot.search()
    bot.relay("/flow note while asleep")
    site_on_each.advance(DAY)
    bot.search()
    assert bot.commands[1:] == ["/flow note while asleep"]


def test_what_a_relay_passed_on_after_a_backup_is_not_repeated_after_the_restore(site, tmp_path):
    bot, backup = Bot(site), Database(f"sqlite:///{tmp_path / 'backup.db'}", revision=None)
    bot.start()
    copying.copy(site.database, backup)
    bot.relay("/flow cancel")

    bot.start(backup)
    bot.start(backup)

    assert bot.payloads_read == 0
