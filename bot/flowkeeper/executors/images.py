"""Which images a model can be given. They are passed on as they are: nothing here decodes one."""

import struct
from dataclasses import dataclass, field

# Anthropic's limits are the narrowest: 5 MB in base64, and this many pixels a side.
MAX_IMAGE_BYTES = 3_700_000
MAX_IMAGE_PIXELS = 8000
# About what a provider counts for a large screenshot. It stands in where none is reported.
IMAGE_TOKENS = 1600
# JPEG's markers for the start of a frame, which gives the size.
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_SEGMENTS = 1000


@dataclass(frozen=True)
class Image:
    name: str
    content: bytes = field(repr=False)
    # "png", "jpeg", "gif" or "webp"
    format: str
    width: int
    height: int

    @property
    def media_type(self) -> str:
        return f"image/{self.format}"

    @property
    def is_too_large(self) -> bool:
        return len(self.content) > MAX_IMAGE_BYTES or max(self.width, self.height) > MAX_IMAGE_PIXELS

    @property
    def description(self) -> str:
        return f"A {self.format.upper()} image of {self.width} by {self.height} pixels."


def as_image(name: str, content: bytes) -> Image | None:
    """By its content: an attachment's address has no extension, and providers refuse a wrong media type."""
    try:
        header = _header(content)
    except struct.error:
        return None
    return Image(name, content, *header) if header and all(header) else None


def _header(content: bytes) -> tuple[str, int, int] | None:
    if content.startswith(b"\x89PNG\r\n\x1a\n"):
        width, height = struct.unpack_from(">II", content, 16)
        return "png", width, height
    if content.startswith((b"GIF87a", b"GIF89a")) and b"\0" in content:
        width, height = struct.unpack_from("<HH", content, 6)
        return "gif", width, height
    if content.startswith(b"\xff\xd8\xff"):
        return "jpeg", *_jpeg_size(content)
    if content.startswith(b"RIFF") and content[8:15] == b"WEBPVP8":
        return "webp", *_webp_size(content)
    return None


def _jpeg_size(content: bytes) -> tuple[int, int]:
    position = 2
    for _ in range(_MAX_SEGMENTS):
        _, marker, length, _, height, width = struct.unpack_from(">BBHBHH", content, position)
        if marker in _FRAMES:
            return width, height
        # A marker may be padded with more of its first byte.
        position += 1 if marker == 0xFF else 2 + length
    return 0, 0


def _webp_size(content: bytes) -> tuple[int, int]:
    if content[15:16] == b"X":
        width, height = (int.from_bytes(each, "little") for each in struct.unpack_from("3s3s", content, 24))
        return width + 1, height + 1
    if content[15:16] == b"L":
        [bits] = struct.unpack_from("<I", content, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", content, 26)
    return width & 0x3FFF, height & 0x3FFF
