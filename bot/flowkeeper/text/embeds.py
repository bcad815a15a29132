"""The images and links that GitHub shows a reader."""

import html
import re
from collections import Counter
from collections.abc import Iterable

from flowkeeper.text.rendered import Stretch

_ATTRIBUTE = re.compile(r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""", re.ASCII)
_TAG_NAME = re.compile(r"<[^\s/>]*", re.ASCII)
# What these hold is only a fallback, or is removed with them.
_HIDING = {"video", "audio", "object", "noscript", "template", "svg", "math", "select"}
# Fewer pixels, or percent, show a reader nothing.
_SMALLEST_SIDE = 10
_SIDE = re.compile(r"\s*\+?0*([0-9]{1,9})")


def attributes(tag: str) -> dict[str, str]:
    """Of two with one name, a browser takes the first."""
    found = _ATTRIBUTE.findall(_TAG_NAME.sub("", tag, count=1))
    return {name.lower(): html.unescape("".join(value)).strip() for name, *value in reversed(found)}


def shown_images(page: Iterable[Stretch]) -> list[str]:
    opened: Counter[str] = Counter()
    # A picture shows its source in place of its image.
    has_source, addresses = False, []
    for each in page:
        if each.tag_name in (*_HIDING, "picture"):
            opened[each.tag_name] = max(0, opened[each.tag_name] + (-1 if each.tag[1] == "/" else 1))
        has_source = bool(opened["picture"]) and (has_source or each.tag_name == "source")
        if each.tag_name == "img" and not has_source and not any(opened[name] for name in _HIDING):
            given = attributes(each.tag)
            sides = (_SIDE.match(given.get(name, "")) for name in ("width", "height"))
            if not ("hidden" in given or any(side and int(side[1]) < _SMALLEST_SIDE for side in sides)):
                addresses.append(given.get("src", ""))
    return addresses


def unquoted(page: Iterable[Stretch]) -> list[Stretch]:
    return [each for each in page if not each.is_set_apart]


def shown_links(page: Iterable[Stretch]) -> list[str]:
    """Those with a letter or a digit to click on."""
    target, addresses = "", []
    for each in page:
        if target and any(map(str.isalnum, each.text)):
            addresses.append(target)
            target = ""
        if each.tag_name == "a":
            target = attributes(each.tag).get("href", "")
    return addresses
