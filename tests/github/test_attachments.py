import math

import httpx
import pytest

from flowkeeper.github import attachments
from flowkeeper.github.attachments import (
    Downloader,
    NotDownloaded,
    file_name,
    is_attachment,
    lasting_address,
    upload_id,
)

GITHUB, SERVER = "https://github.com", "https://git.example.com"
UUID = "3f2a91bc-0000-4000-8000-000000000000"
IMAGE = f"{GITHUB}/user-attachments/assets/{UUID}"
SIGNED = f"https://private-user-images.githubusercontent.com/12/345-{UUID}.png?jwt=a.b-c_d"
STORED = (
    f"https://github-production-user-asset-6210df.s3.amazonaws.com/12/345-{UUID}.png?X-Amz-Expires=300&a=%2F"
)


@pytest.mark.parametrize(
    ("address", "site"),
    [
        (IMAGE, GITHUB),
        (SIGNED, GITHUB),
        (STORED, GITHUB),
        (f"{GITHUB}/user-attachments/files/123/crash%20(1).log", GITHUB),
        (f"{GITHUB}/acme/.github/assets/12/{UUID}", GITHUB),
        (f"{GITHUB}/acme/shop/files/123/crash.log", GITHUB),
        (f"https://user-images.githubusercontent.com/12/345-{UUID}.png", GITHUB),
        ("https://objects.githubusercontent.com/github-production-repository-file-5c1aeb/1/2?a=b", GITHUB),
        (f"{SERVER}/user-attachments/assets/{UUID}", SERVER),
        (f"{SERVER}/storage/user/5/files/{UUID}", SERVER),
        (f"https://media.git.example.com/user/5/files/{UUID}?token=A", SERVER),
        (IMAGE.replace("https", "http"), None),
        (IMAGE.replace("github.com", "github.com.example.com"), None),
        (IMAGE.replace("github.com", "github.com@example.com"), None),
        (IMAGE.replace("github.com", "github.com:8443"), None),
        (f"{IMAGE}#gh-dark-mode-only", None),
        (f"{IMAGE}\n", None),
        (f"{GITHUB}/user-attachments/files/1/../../../login", None),
        (f"{GITHUB}/user-attachments/files/1/%2e%2e", None),
        (f"{GITHUB}/user-attachments/files/1/..%2flogin", None),
        (f"{GITHUB}/acme/shop/raw/main/a.png", None),
        ("https://raw.githubusercontent.com/acme/shop/main/a.png", None),
        ("https://github-production-user-asset-000000.s3.amazonaws.com/1/a.png", None),
        ("https://objects.githubusercontent.com/github-production-release-asset-2e65be/1/2", None),
    ],
)
def test_only_its_own_githubs_addresses_are_attachments(address, site):
    assert [each for each in (GITHUB, SERVER) if is_attachment(address, each)] == ([site] if site else [])


def test_names():
    assert upload_id(IMAGE) == upload_id(SIGNED) == UUID
    assert lasting_address(SIGNED) == lasting_address(f"{IMAGE}?raw=true") == IMAGE
    assert file_name(IMAGE) == "image-3f2a91bc"
    assert file_name(f"{GITHUB}/user-attachments/files/1/.a%60b%0A%20%D8%B3.log") == "_a_b__س.log"


def download(*answers, deadline=math.inf):
    """The content or the problem, and the addresses that were asked. Nothing is dialled."""
    asked = []

    def answer(request):
        asked.append(str(request.url))
        status, detail = answers[min(len(asked), len(answers)) - 1]
        if status == 302:
            return httpx.Response(302, headers={"location": detail})
        return httpx.Response(status, content=iter([detail]))

    try:
        http = httpx.Client(transport=httpx.MockTransport(answer))
        return Downloader(http, GITHUB, deadline).download(IMAGE, 10), asked
    except NotDownloaded as error:
        return error.problem, asked


def test_a_download_follows_only_githubs_redirects_and_keeps_to_its_limits(monkeypatch):
    monkeypatch.setattr(attachments, "RETRY_PAUSES", (0, 0))

    assert download((302, STORED), (200, b"image")) == (b"image", [IMAGE, STORED])
    assert download((302, "https://example.com/a.png")) == ("failed", [IMAGE])
    assert download((302, "/login?return_to=a")) == ("private", [IMAGE])
    assert download((302, IMAGE)) == ("failed", [IMAGE] * 5)
    assert download((404, b"")) == ("missing", [IMAGE])
    assert download((200, bytes(11))) == ("too-large", [IMAGE])
    assert download((503, b""), (200, b"image")) == (b"image", [IMAGE] * 2)
    assert download((429, b"")) == ("failed", [IMAGE] * 3)
    assert download((200, b"image"), deadline=0) == ("failed", [])
