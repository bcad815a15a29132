"""With no server, a review's record is kept in the review itself, hidden and signed."""

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import jwt

from flowkeeper.caching import cached_property
from flowkeeper.engine.data import Data
from flowkeeper.engine.earlier_reviews import ReviewRecord
from flowkeeper.github.models import Review
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.publish.wording import MAX_BODY_BYTES
from flowkeeper.remotes.job_token import JobToken
from flowkeeper.text.markdown import fit
from flowkeeper.text.secrets import redact

# A signature is public, so a shorter key could be guessed from it. A local model's is often just a word.
SHORTEST_KEY = 16
_MARKER = re.compile(r"<!-- flowkeeper review ([\w.-]+) -->\s*")


class _Signed(Data):
    # It rises with each review, so that a copy of an older marker counts for nothing.
    serial: int
    record: ReviewRecord


@dataclass(frozen=True)
class ReviewMemory:
    """Every workflow posts under the same login, so only the signature shows that a record is ours."""

    repo: Repo
    token: JobToken
    number: int
    # What tells this step's reviews from those of any other step, pull request or repository.
    scope: str
    # Secrets that the step has on every run. The first one signs.
    keys: Sequence[str]

    @property
    def last(self) -> ReviewRecord | None:
        return self._latest[1].record if self._latest else None

    def marked(self, body: str, record: ReviewRecord | None, secrets: Sequence[str], cut: str) -> str:
        if record is None or not self.keys:
            return body
        findings = [
            each.model_copy(update={"text": redact(each.text, secrets), "path": redact(each.path, secrets)})
            for each in record.findings
        ]
        signed = _Signed(
            serial=self._latest[1].serial + 1 if self._latest else 1,
            record=record.model_copy(update={"findings": findings}),
        )
        token = jwt.PyJWS().encode(zlib.compress(signed.model_dump_json().encode()), self._derived[0])
        if len(token) > MAX_BODY_BYTES // 2:
            # The next review then builds on an older record, or on none.
            return body
        return f"<!-- flowkeeper review {token} -->\n{fit(body, MAX_BODY_BYTES - len(token), cut)}"

    def update(self, record: ReviewRecord, secrets: Sequence[str], cut: str) -> None:
        """In the last review, whose words stay."""
        if self._latest:
            review = self._latest[0]
            body = self.marked(_MARKER.sub("", review.body or "", count=1), record, secrets, cut)
            self.repo.edit_review(self.number, review.id, body)

    @cached_property
    def _derived(self) -> list[bytes]:
        """Slowly, since a signature is public and a key may be weak."""
        return [
            hashlib.scrypt(key.encode(), salt=self.scope.encode(), n=2**14, r=8, p=1, dklen=32)
            for key in self.keys
        ]

    @cached_property
    def _latest(self) -> tuple[Review, _Signed] | None:
        """Of equals, the first: any other is a copy."""
        return max(self._genuine(), key=lambda each: each[1].serial, default=None) if self.keys else None

    def _genuine(self) -> Iterator[tuple[Review, _Signed]]:
        reviews = []
        # A token that can't read reviews can't post one either, which the step says at its end.
        with ignoring(403, 404):
            reviews = self.repo.reviews(self.number)
        for review in reviews:
            if (marker := _MARKER.match(review.body or "")) and self.token.may_have_posted(review):
                for key in self._derived:
                    # Also one that another version wrote in another form.
                    with suppress(jwt.InvalidTokenError, ValueError):
                        content = jwt.PyJWS().decode(marker[1], key, algorithms=["HS256"])
                        yield review, _Signed.model_validate_json(zlib.decompress(content))
