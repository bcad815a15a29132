"""Which images a model can be given. They are passed on as they are: nothing here decodes one."""

import re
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
# One in base64, as a whole string of JSON.
IN_JSON = re.compile(rb'"(?:data:image/\w+;base64,)?(?:iVBORw|[/_]9j[/_]|R0lGOD|UklGR)[\w+/=-]*+"')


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
    def is_whole(self) -> bool:
        """Whether it has its format's end. One that was cut short gets a whole request refused."""
        match self.format:
            case "png":
                return b"IEND" in self.content
            case "jpeg":
                # A thumbnail has an end of its own, before the picture's first scan.
                return b"\xff\xd9" in self.content[_jpeg_frame(self.content) :]
            case "gif":
                return self.content.rstrip(b"\0\r\n ").endswith(b";")
        return len(self.content) >= 8 + int.from_bytes(self.content[4:8], "little")

    @property
    def flaw(self) -> str:
        """Why no model is shown it, for the agent."""
        if self.is_too_large:
            return f"it is over {MAX_IMAGE_BYTES:,} bytes or {MAX_IMAGE_PIXELS:,} px, so make a smaller copy"
        return "" if self.is_whole else "its file is cut short"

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
        height, width = struct.unpack_from(">HH", content, _jpeg_frame(content) + 5)
        return "jpeg", width, height
    if content.startswith(b"RIFF") and content[8:15] == b"WEBPVP8":
        return "webp", *_webp_size(content)
    return None


def _jpeg_frame(content: bytes) -> int:
    """Where it begins, or the content's end."""
    position = 2
    for _ in range(_MAX_SEGMENTS):
        _, marker, length = struct.unpack_from(">BBH", content, position)
        if marker in _FRAMES:
            return position
        # A marker may be padded with more of its first byte.
        position += 1 if marker == 0xFF else 2 + length
    return len(content)


def _webp_size(content: bytes) -> tuple[int, int]:
    if content[15:16] == b"X":
        width, height = (int.from_bytes(each, "little") for each in struct.unpack_from("3s3s", content, 24))
        return width + 1, height + 1
    if content[15:16] == b"L":
        [bits] = struct.unpack_from("<I", content, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", content, 26)
    return width & 0x3FFF, height & 0x3FFF
