"""An audit entry in words, for a document and for the run's page."""

from flowkeeper.publish.i18n import Phrases
from flowkeeper.store.audit import Action, AuditEntry


def action_of(entry: AuditEntry, phrases: Phrases) -> str:
    t = phrases.t
    actions: dict[Action, str] = {
        "started": t("Started the run"),
        "approved": t("Approved"),
        "revised": t("Asked for changes"),
        "noted": t("Left a note"),
        "skipped": t("Skipped the stage"),
        "resumed": t("Resumed"),
        "retried": t("Retried"),
        "cancelled": t("Cancelled"),
        "hurried": t("Moved it to the front"),
        "refused": t("Was refused"),
        "claimed": t("Claimed the stage"),
        "submitted": t("Submitted the work"),
        "released": t("Gave the stage back"),
        "ended": t("Ended the run"),
    }
    return actions[entry.action]


def detail_of(entry: AuditEntry, phrases: Phrases) -> str:
    t, detail = phrases.t, entry.detail or ""
    match entry.action:
        case "started" | "refused":
            return f"/flow {detail}"
        case "approved":
            words = {
                "gate": t("The stage's work"),
                "hold": t("Pushing the diff"),
                "unproven": t("Going on despite a failed check"),
                "question": t("Letting the agent decide"),
                "human": t("A person's stage, as done"),
                "disclose": t("Making the work public"),
            }
        case "ended":
            words = {
                "done": t("Done"),
                "merged": t("Merged"),
                "cancelled": t("Cancelled"),
                "closed": t("Closed on GitHub"),
                "not-reproduced": t("The bug was not reproduced"),
                "not-proven": t("Not proven"),
                "cannot-start": t("Could not start"),
                "unanswered": t("Could not answer"),
                "needs-changes": t("Changes are needed"),
                "expired": t("Nobody answered in time"),
            }
        case _:
            # A subtask's id, if anything.
            return detail
    return words.get(detail, detail)
