"""When a schedule fires."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from flowkeeper.definitions.automation import Schedule
from flowkeeper.definitions.errors import FieldError
from flowkeeper.definitions.names import nearest, quoted, suggestion
from flowkeeper.message import Message

# A `once` still fires when it reaches the default branch this late.
GRACE = timedelta(hours=1)
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_MOMENT = re.compile(r"2\d{3}-\d\d-\d\d[T ]\d\d:\d\d.*")
_CRON_FORM = Message("Give minute, hour, day, month and weekday, as in `0 6 * * 1`.")


def first_firing(schedule: Schedule, now: datetime) -> datetime | None:
    """For a schedule that has just been seen."""
    return next_firing(schedule, now - GRACE if schedule.once else now)


def next_firing(schedule: Schedule, after: datetime) -> datetime | None:
    """In UTC. A time that the clocks skip fires just after the change, and a repeated one fires once."""
    zone = _zone(schedule.timezone)
    moments: Iterator[datetime] = (
        iter([_moment(schedule.once, zone)])
        if schedule.once
        else _cron(schedule.cron or "", after.astimezone(zone))
    )
    # In a repeated hour, CronSim may name the first of the two, which has passed.
    return next((moment for each in moments if (moment := each.astimezone(UTC)) > after), None)


def check_timing(schedule: Schedule) -> None:
    """Raises FieldError."""
    if bool(schedule.cron) == bool(schedule.once):
        raise FieldError(Message("A schedule has either `cron` or `once`. Give it one of them."))
    if next_firing(schedule, datetime.now(UTC)) is None and schedule.cron:
        raise FieldError(Message("{cron} never comes. {hint}", quoted(schedule.cron), _CRON_FORM), "cron")


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        meant = nearest(name, available_timezones())
        remedy = suggestion(meant, [meant]) if meant else Message("Use a name such as `Europe/Berlin`.")
        raise FieldError(
            Message("{name} is not a time zone. {hint}", quoted(name), remedy), "timezone"
        ) from None


def _moment(text: str, zone: ZoneInfo) -> datetime:
    fault = FieldError(
        Message("{text} is not a date with a time. Write it as `2030-01-31 09:00`.", quoted(text)), "once"
    )
    if not _MOMENT.fullmatch(text):
        raise fault
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise fault from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _cron(text: str, start: datetime) -> CronSim:
    expression = _SHORTHANDS.get(text.strip().lower(), text)
    if len(expression.split()) != 5:
        raise FieldError(Message("{cron} doesn't have five fields. {hint}", quoted(text), _CRON_FORM), "cron")
    try:
        cron = CronSim(expression, start)
    except CronSimError as error:
        raise FieldError(
            Message("{cron} can't be read. {detail}. {hint}", quoted(text), error, _CRON_FORM), "cron"
        ) from None
    if len(cron.minutes) > 1:
        raise FieldError(
            Message("{cron} fires more than once in an hour. Give it a single minute.", quoted(text)), "cron"
        )
    return cron
