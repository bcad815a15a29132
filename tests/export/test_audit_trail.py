from typing import get_args

import pytest

from flowkeeper.engine.run import Ending
from flowkeeper.engine.waits import RoundKind
from flowkeeper.export.audit_trail import detail_of
from flowkeeper.publish.i18n import phrases
from flowkeeper.store.audit import AuditEntry


@pytest.mark.parametrize(("action", "details"), [("approved", RoundKind), ("ended", Ending)])
def test_every_approval_and_ending_is_told_in_the_readers_words(action, details):
    entries = [AuditEntry.model_construct(action=action, detail=each) for each in get_args(details)]

    told = [detail_of(entry, phrases("ar")) for entry in entries]

    assert [each for each in told if each.isascii()] == []
    assert len(set(told)) == len(told)
