"""Freezes the attachments of a run's task and notes, and gives them to its agents.

The texts are frozen already, and GitHub never changes what an attachment's address stands for. So each is
downloaded once, by the first job that finds it, and every run gets its own however it was started.
"""

import threading
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import httpx
from sqlalchemy.exc import OperationalError

from flowkeeper.engine import events
from flowkeeper.engine.attachments import Attachment, Problem
from flowkeeper.engine.protocol import AttachedFile, Guidance, Heartbeat, JobResult, Progress
from flowkeeper.engine.run import Run
from flowkeeper.executors.images import as_image
from flowkeeper.github.attachments import (
    Downloader,
    NotDownloaded,
    file_name,
    is_attachment,
    lasting_address,
    signed_addresses,
    upload_id,
)
from flowkeeper.github.client import GitHubError
from flowkeeper.jobs.claims import Claim, notes_since
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.remote import Remote
from flowkeeper.runs.apply import Runs
from flowkeeper.settings import Settings
from flowkeeper.store import blobs, runs
from flowkeeper.store.database import retry_during_outage
from flowkeeper.text.embeds import shown_images, shown_links, unquoted
from flowkeeper.text.rendered import Stretch, rendered
from flowkeeper.text.structure import normalize
from flowkeeper.text.visible import reveal

# The `read` tool takes no larger file.
MAX_FILE_BYTES = 5_000_000
# For a run. Outsiders may use half, so that they can't crowd out a maintainer's note.
MAX_FILES, MAX_BYTES = 20, 30_000_000
# Of the addresses in a task, or in a note, only so many are even named.
MAX_NAMED = 50
# For all the downloads of one job. One that fails is tried by so many jobs.
DOWNLOAD_SECONDS, MAX_TRIES = 60, 3
# Of the text files, what a prompt quotes.
MAX_EXCERPT, MAX_EXCERPTS = 8000, 24_000


@dataclass(frozen=True)
class Attachments:
    settings: Settings
    runs: Runs
    remote: Remote

    def freeze(self, run: Run, *, can_wait: bool = True) -> Run:
        """The run with a record of each attachment. With `can_wait`, an outage of the API raises."""
        found = self._new_in(run) if any(stage.agent for stage in run.plan.stages) else []
        if not found:
            return run
        fetched = list(self._fetch(run, found, can_wait))
        with self.runs.database.writing() as connection:
            # A job beside this one may have been faster.
            known = self._known(
                runs.require(connection, run.id), blobs.sizes(connection, run.id, "attachment")
            )
            added: list[Attachment] = []
            for attachment, content in (each for each in fetched if each[0].key not in known):
                named = _with_free_name(attachment, [*known.values(), *added])
                added.append(named)
                if not named.problem:
                    blobs.add(connection, run.id, blobs.Blob("attachment", named.name, content))
            self.runs.apply_in(connection, run.id, events.Attached(at=datetime.now(UTC), attachments=added))
            return run.model_copy(update={"attachments": runs.require(connection, run.id).attachments})

    def files(self, run: Run, attachments: list[Attachment]) -> list[AttachedFile]:
        if not attachments:
            return []
        with self.runs.database.reading() as connection:
            return [
                AttachedFile(name=each.name, content=content, trusted=each.trusted)
                for each in attachments
                for content in blobs.read(connection, run.id, "attachment", each.name)
            ]

    def add_to(self, guidance: Guidance, claim: Claim, notes_held: int) -> Guidance:
        """For a runner that has so many of the guidance's notes, with the files of the others."""
        stored = self.runs.get(claim.run.id) if len(guidance.notes) > notes_held else None
        if stored is None:
            return guidance
        run = self.freeze(stored.run, can_wait=False)
        attached = [each for note in run.notes[claim.notes + notes_held :] for each in run.attached_to(note)]
        notes = notes_since(run, claim.notes)
        return guidance.model_copy(update={"notes": notes, "attachments": self.files(run, attached)})

    def following(self, heartbeat: Heartbeat, claim: Claim) -> Heartbeat:
        """For a runner in this process."""
        lock, latest = threading.Lock(), Guidance()

        def beat(progress: Progress, /) -> Guidance:
            nonlocal latest
            guidance = heartbeat(progress)
            with lock:
                try:
                    guidance = self.add_to(guidance, claim, len(latest.notes))
                except OperationalError:
                    # The new notes wait for the database to be back.
                    guidance = guidance.model_copy(update={"notes": []})
                latest = guidance.after(latest)
                return latest

        return beat

    def note_refusals(self, run: Run, result: JobResult) -> None:
        if result.refused_images:
            refused = events.ImagesRefused(at=datetime.now(UTC), models=result.refused_images)
            # The agent has been paid, so an outage of the database must not lose its result.
            retry_during_outage(partial(self.runs.apply, run.id, refused))

    def _new_in(self, run: Run) -> list[Attachment]:
        found: dict[str, Attachment] = {}
        writers, outsiders = set(), set()
        for each, is_quoted in _mentioned(run, self.settings.github_url):
            found.setdefault(each.key, each)
            if not each.trusted:
                outsiders.add(each.key)
            elif not is_quoted:
                writers.add(each.key)
        if not found:
            return []
        with self.runs.database.reading() as connection:
            known = self._known(run, blobs.sizes(connection, run.id, "attachment"))
        tries = {each.key: each.tries for each in run.attachments}
        return [
            each.model_copy(update={"trusted": key in writers - outsiders, "tries": tries.get(key, 0) + 1})
            for key, each in found.items()
            if key not in known
        ]

    @staticmethod
    def _known(run: Run, stored: dict[str, int]) -> dict[str, Attachment]:
        """Those that need no download. A finished run's files are cleaned up, and it may yet be revised."""

        def is_settled(each: Attachment) -> bool:
            if each.problem == "failed":
                return each.tries >= MAX_TRIES
            return bool(each.problem) or each.name in stored

        return {each.key: each for each in run.attachments if is_settled(each)}

    def _fetch(self, run: Run, found: list[Attachment], can_wait: bool) -> Iterator[tuple[Attachment, bytes]]:
        keys = {each.key for each in found}
        kept = [each for each in run.attachments if not each.problem and each.key not in keys]
        signed = self._signed(run, found, can_wait)
        with httpx.Client(timeout=self.settings.github_timeout, headers={"User-Agent": "flowkeeper"}) as http:
            downloader = Downloader(http, self.settings.github_url, time.monotonic() + DOWNLOAD_SECONDS)
            for attachment in found:
                try:
                    _check_room([*kept, attachment])
                    address = (signed or {}).get(upload_id(attachment.address), attachment.address)
                    read, content = _read(attachment, downloader.download(address, MAX_FILE_BYTES))
                    _check_room([*kept, read])
                except NotDownloaded as error:
                    problem = error.problem
                    if problem in ("missing", "private") and run.spec.subject.private:
                        problem = _why_private(attachment, signed)
                    yield attachment.model_copy(update={"problem": problem}), b""
                else:
                    kept.append(read)
                    yield read, content

    def _signed(self, run: Run, found: list[Attachment], can_wait: bool) -> dict[str, str] | None:
        """None when the API couldn't be asked."""
        subject, wanted = run.spec.subject, {upload_id(each.address) for each in found} - {""}
        # Enterprise Server may ask for a session even for a public repository.
        needs_signing = subject.private or self.settings.is_enterprise_server
        if not (wanted and needs_signing and isinstance(self.remote, GitHubRemote)):
            return {}
        try:
            return signed_addresses(self.remote.repo, sorted({subject.number, run.thread} - {0}), wanted)
        except GitHubError:
            if can_wait:
                raise
            return None


def excerpts(files: list[AttachedFile]) -> dict[str, str]:
    """By name, for the text files. A log's cause is usually at its start or its end."""
    texts = {each.name: each.content for each in files if not as_image(each.name, each.content)}
    half = min(MAX_EXCERPT, MAX_EXCERPTS // max(len(texts), 1)) // 2
    quoted = {}
    for name, content in texts.items():
        text = content.decode("utf-8-sig", "backslashreplace")
        if len(text) > 2 * half:
            text = (
                f"{text[:half]}\n[{len(text) - 2 * half:,} characters are only in the file]\n{text[-half:]}"
            )
        quoted[name] = reveal(text)
    return quoted


def _mentioned(run: Run, github_url: str) -> Iterator[tuple[Attachment, bool]]:
    """Each as trusted as its text is, and with whether it is only quoted there. Agents attach nothing."""
    task = [each for each in run.spec.task if not (each.is_own or each.source in ("plan", "note", "finding"))]
    # In the order in which they get room: a long thread must not crowd out the request's own.
    task.sort(key=lambda each: (not each.trusted, each.source != "command"))
    groups = [[(each.trusted, each.text) for each in task]]
    groups += [[(True, text) for text in note.texts] for note in run.notes]
    for group in groups:
        named: set[str] = set()
        for trusted, text in (each for each in group if "://" in each[1]):
            page = list(rendered(normalize(text)))
            own = _addresses_on(unquoted(page))
            for given, is_image in _addresses_on(page).items():
                if not is_attachment(given, github_url):
                    continue
                address, name = lasting_address(given), file_name(given)
                each = Attachment(address=address, name=name, trusted=trusted, is_image=is_image)
                if each.key in named or len(named) < MAX_NAMED:
                    named.add(each.key)
                    yield each, given not in own


def _addresses_on(page: list[Stretch]) -> dict[str, bool]:
    """Each with whether it is shown as an image."""
    images = dict.fromkeys(shown_images(page), True)
    return images | {address: False for address in shown_links(page) if address not in images}


def _why_private(attachment: Attachment, signed: dict[str, str] | None) -> Problem:
    if not (uuid := upload_id(attachment.address)):
        return "private"
    # A signed address that is refused has expired, and the next job gets another.
    return "failed" if signed is None or uuid in signed else "unshown"


def _check_room(attachments: list[Attachment]) -> None:
    outsiders = [each for each in attachments if not each.trusted]
    for counted, share in (attachments, 1), (outsiders, 0.5):
        if len(counted) > share * MAX_FILES or sum(each.size for each in counted) > share * MAX_BYTES:
            raise NotDownloaded("too-many")


def _read(attachment: Attachment, content: bytes) -> tuple[Attachment, bytes]:
    """Raises NotDownloaded for what no model can be given."""
    name, image = attachment.name, as_image(attachment.name, content)
    if image and image.is_too_large:
        raise NotDownloaded("too-large")
    if image and not image.is_whole:
        raise NotDownloaded("damaged")
    if image:
        # Vendors' programs go by the extension.
        name = f"{name.rpartition('.')[0] or name}.{image.format}"
    else:
        if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            content = content.decode("utf-16", "replace").encode()
        # An SVG is text, but people are shown only its picture.
        if b"\0" in content or content.startswith(b"%PDF-") or attachment.is_image:
            raise NotDownloaded("format")
        if not (attachment.trusted or name.endswith((".txt", ".log"))):
            # Programs obey or run some files for their name alone, such as an AGENTS.md in any folder.
            name += ".txt"
    if len(content) > MAX_FILE_BYTES:
        raise NotDownloaded("too-large")
    return attachment.model_copy(
        update={"name": name, "is_image": bool(image), "size": len(content)}
    ), content


def _with_free_name(attachment: Attachment, others: list[Attachment]) -> Attachment:
    taken, name, number = {each.name.lower() for each in others}, attachment.name, 1
    while name.lower() in taken:
        name = f"{(number := number + 1)}-{attachment.name}"
    return attachment.model_copy(update={"name": name})
