"""Freezes the attachments of a run's task and notes, and gives them to its agents.

The texts are frozen already, and GitHub never changes what an attachment's address stands for. So each is
downloaded once, by the first job that finds it, and every run gets its own however it was started.
"""

import threading
import time
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import httpx
from sqlalchemy.exc import OperationalError

from flowkeeper.engine import events
from flowkeeper.engine.attachments import Attachment
from flowkeeper.engine.protocol import AttachedFile, Guidance, Heartbeat, JobResult, Progress
from flowkeeper.engine.run import Run
from flowkeeper.executors.images import as_image
from flowkeeper.github.attachments import (
    Downloader,
    NotDownloaded,
    file_name,
    is_attachment,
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
from flowkeeper.text.embeds import shown_images, shown_links
from flowkeeper.text.rendered import rendered
from flowkeeper.text.structure import normalize
from flowkeeper.text.visible import reveal

# The `read` tool takes no larger file.
MAX_FILE_BYTES = 5_000_000
# For a run. Outsiders may use half, so that they can't crowd out a maintainer's note.
MAX_FILES, MAX_BYTES = 20, 30_000_000
# Of the addresses in a task, or in a note, only so many are even named.
MAX_NAMED = 50
DOWNLOAD_SECONDS = 60
# Of the text files, what a prompt quotes.
MAX_EXCERPT, MAX_EXCERPTS = 8000, 24_000
# Text in another encoding has a few bytes that aren't UTF-8. Other content has many.
MAX_UNREADABLE_SHARE = 0.1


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
            for attachment, content in (each for each in fetched if each[0].address not in known):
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
        for each in _mentioned(run, lambda address: is_attachment(address, self.settings.github_url)):
            # A maintainer who quotes an outsider's image has not made it their own.
            if each.address not in found or (found[each.address].trusted and not each.trusted):
                found[each.address] = each
        if not found:
            return []
        with self.runs.database.reading() as connection:
            known = self._known(run, blobs.sizes(connection, run.id, "attachment"))
        return [each for each in found.values() if each.address not in known]

    @staticmethod
    def _known(run: Run, stored: dict[str, int]) -> dict[str, Attachment]:
        """A finished run's files are cleaned up, and it may yet be revised."""
        return {each.address: each for each in run.attachments if each.problem or each.name in stored}

    def _fetch(self, run: Run, found: list[Attachment], can_wait: bool) -> Iterator[tuple[Attachment, bytes]]:
        addresses = {each.address for each in found}
        kept = [each for each in run.attachments if not each.problem and each.address not in addresses]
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
                    if problem == "missing" and run.spec.subject.private:
                        problem = "failed" if signed is None else "private"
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
        text = content.decode("utf-8-sig", "replace")
        if len(text) > 2 * half:
            text = (
                f"{text[:half]}\n[{len(text) - 2 * half:,} characters are only in the file]\n{text[-half:]}"
            )
        quoted[name] = reveal(text)
    return quoted


def _mentioned(run: Run, is_wanted: Callable[[str], bool]) -> Iterator[Attachment]:
    """Only in people's words: a plan or a hand-over note is an agent's."""
    task = [each for each in run.spec.task if each.source not in ("plan", "note")]
    task.sort(key=lambda each: not each.trusted)
    groups = [[(each.author, each.trusted, each.text) for each in task]]
    groups += [[(note.author, True, text) for text in note.texts] for note in run.notes]
    for group in groups:
        named: set[str] = set()
        for author, trusted, text in (each for each in group if "://" in each[2]):
            page = list(rendered(normalize(text)))
            images = dict.fromkeys(shown_images(page))
            for address in filter(is_wanted, [*images, *shown_links(page)]):
                if address in named or len(named) < MAX_NAMED:
                    named.add(address)
                    name, is_image = file_name(address), address in images
                    yield Attachment(
                        address=address, name=name, author=author, trusted=trusted, is_image=is_image
                    )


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
    if image:
        # Vendors' programs go by the extension.
        name = f"{name.rpartition('.')[0] or name}.{image.format}"
    else:
        if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            content = content.decode("utf-16", "replace").encode()
        is_binary = b"\0" in content or content.startswith(b"%PDF-")
        is_binary |= content.decode(errors="replace").count("\ufffd") > MAX_UNREADABLE_SHARE * len(content)
        # An SVG is text, but people are shown only its picture.
        if is_binary or attachment.is_image:
            raise NotDownloaded("format")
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
