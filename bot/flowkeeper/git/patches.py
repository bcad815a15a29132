"""Makes git's `--text` patch fit to show, so that no byte in a file can hide its text from a reviewer."""

import re

BINARY = "Binary file changed."
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_NOISE = re.compile(r"[\x01-\x08\x0e-\x1f\x7f\ufffd]")
_READABLE_RUN = re.compile(r"[\t -~]{12,}")
# A terminal would act on these, and a lone carriage return writes over its line.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]|\r(?!\n)")
_CONTROL_PICTURES = 0x2400


def readable(patch: bytes) -> str:
    return "".join(map(_readable_file, _FILE_START.split(patch.decode(errors="replace"))))


def _readable_file(patch: str) -> str:
    header, first_hunk, lines = patch.partition("\n@@ ")
    if _is_binary(lines):
        return f"{header}\n{BINARY}\n{_text_within(lines)}"
    return _CONTROL.sub(lambda found: chr(_CONTROL_PICTURES + ord(found[0])), header + first_hunk + lines)


def _is_binary(lines: str) -> bool:
    """Git takes one NUL for proof. Here a fifth of the other characters must be noise too."""
    nuls = lines.count("\0")
    if not nuls:
        return False
    noise = len(lines) - len(_NOISE.sub("", lines))
    return noise * 5 > len(lines) - nuls


def _text_within(lines: str) -> str:
    """A script padded with noise still runs, so whatever can be read in the added bytes is shown."""
    added = (line[1:] for line in lines.split("\n") if line.startswith("+"))
    runs = [f"+{run}\n" for line in added for run in _READABLE_RUN.findall(line)]
    return "".join(["Text in its new bytes:\n", *runs]) if runs else ""
