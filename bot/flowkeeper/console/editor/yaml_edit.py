"""Changes one value of a YAML or JSON file, and no other character of it.

Loading and dumping would re-wrap and re-indent the whole file. Each splice is read back by the loader,
and kept only if it made just the change that was asked for.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

import yaml

from flowkeeper.console.editor import yaml_format
from flowkeeper.console.editor.spans import Span, column, line_start, outline, slots
from flowkeeper.definitions.document import parse_document
from flowkeeper.definitions.errors import DefinitionError, Location
from flowkeeper.definitions.role_file import BARE_DESCRIPTION, read_front_matter

_INDENT = re.compile(r"[ \t]*")
_COMMA = re.compile(r"\s*, ?")


class CannotEditAlone(Exception):
    """The change can't be made by itself, as when an alias repeats the value elsewhere."""


class YamlText:
    """A flow's text, or a role's front matter. Raises DefinitionError if it can't be parsed."""

    def __init__(self, file: str, text: str) -> None:
        self._file, self.text = file, text
        self._is_json, self._is_role = file.lower().endswith(".json"), file.lower().endswith(".md")
        self.data = self._read(text)

    def put(self, at: Location, value: object, order: Sequence[str] = ()) -> None:
        """A new key goes where `order` has it."""
        holder, key = _within(self.data, at[:-1]), at[-1]
        old = holder.get(key) if isinstance(holder, dict) else holder[key]
        if old == _as_read(value) and old is not None:
            return None
        parent = self._span(at[:-1])
        index = parent.index(key)
        if index is None:
            earlier = order[: order.index(key)] if isinstance(key, str) and key in order else order
            after = max((n for n, each in enumerate(parent.keys) if each.value in earlier), default=0)
            texts = self._added(parent, after + 1, str(key), value)
        elif (
            old
            and value
            and isinstance(old, list)
            and isinstance(value, list)
            and parent.children[index].children
        ):
            return self._put_items(at, old, value)
        else:
            texts = self._replaced(parent, index, value)
        return self._keep(texts, at, lambda holder: holder.__setitem__(key, _as_read(value)))

    def insert(self, at: Location, value: object) -> None:
        parent, index = self._span(at[:-1]), int(at[-1])
        if not _within(self.data, at[:-1]):
            return self.put(at[:-1], [value])
        texts = self._added(parent, index, None, value)
        return self._keep(texts, at, lambda items: items.insert(index, _as_read(value)))

    def drop(self, at: Location) -> None:
        parent = self._span(at[:-1])
        index = parent.index(at[-1])
        if index is None:
            # It comes from a `<<`.
            return self.put(at, None)
        if len(parent.children) == 1:
            return self.put(at, None) if parent.keys else self.put(at[:-1], [])
        entries, text = self._slots(parent), self.text
        start, end = entries[index]
        gaps = (text[left[1] : right[0]] for left, right in pairwise(entries))
        if not parent.is_block and any("#" in gap for gap in gaps):
            # The comments between entries stay. YAML allows a last comma.
            end = comma.end() if (comma := _COMMA.match(text, end)) else end
        elif index and (index == len(entries) - 1 or not text[entries[index - 1][1] : start].strip(", \t\n")):
            start = len(text[:start].rstrip()) if parent.is_block else entries[index - 1][1]
        else:
            end = len(text) - len(text[end:].lstrip()) if parent.is_block else entries[index + 1][0]
        return self._keep([text[:start] + text[end:]], at, lambda holder: holder.pop(at[-1]))

    def move(self, at: Location, to: int) -> None:
        entries, text, index = self._slots(self._span(at[:-1])), self.text, int(at[-1])
        items = [text[start:end] for start, end in entries]
        items.insert(to, items.pop(index))
        for (start, end), item in reversed(list(zip(entries, items, strict=True))):
            text = text[:start] + item + text[end:]
        self._keep([text], at, lambda items: items.insert(to, items.pop(index)))

    def _put_items(self, at: Location, old: list[object], new: list[object]) -> None:
        changes = SequenceMatcher(None, [*map(repr, old)], [*map(repr, new)]).get_opcodes()
        for _, start, end, first, last in (each for each in reversed(changes) if each[0] != "equal"):
            # An item that is reworded keeps its comments.
            while start < end and first < last and self._reword((*at, start), old[start], new[first]):
                start, first = start + 1, first + 1
            for item in reversed(new[first:last]):
                self.insert((*at, end), item)
            for index in reversed(range(start, end)):
                self.drop((*at, index))

    def _reword(self, at: Location, old: object, new: object) -> bool:
        if isinstance(old, str) and isinstance(new, str):
            self.put(at, new)
        elif isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
            for key, value in new.items():
                self.put((*at, key), value)
        else:
            return False
        return True

    def _replaced(self, parent: Span, index: int, value: object) -> Iterator[str]:
        text, old = self.text, parent.children[index]
        start, margin = old.start, column(text, self._slots(parent)[index][0])
        forms = [] if self._is_json else [yaml_format.inline(value)]
        if parent.is_block and isinstance(value, str):
            forms = [yaml_format.indented(yaml_format.scalar(value, old.style), margin)]
            if old.style == "|" and not forms[0].startswith("|"):
                forms.insert(0, yaml_format.indented(yaml_format.literal(value), margin))
        forms.append(yaml_format.as_json(value))
        if old.style in ("|", ">"):
            forms = [yaml_format.with_remark(form, text[start : old.end]) for form in forms]
        if old.style == ">" and isinstance(value, str):
            forms = [*yaml_format.refolded(text[start : old.end], value), *forms]
        if parent.keys and parent.is_block and not (old.value or old.style):
            start, forms = text.index(":", parent.keys[index].end) + 1, [f" {form}" for form in forms]
            forms.insert(0, yaml_format.indented(yaml_format.after_colon(value), margin))
        return (text[:start] + form + text[old.end :] for form in forms)

    def _added(self, parent: Span, index: int, key: str | None, value: object) -> Iterator[str]:
        text, entries = self.text, self._slots(parent)
        start = entries[0][0]
        margin = _INDENT.findall(text, line_start(text, start), start)[0]
        if parent.is_block:
            # A list's first slot may begin with a comment that is indented otherwise.
            anchor = parent.keys[0].start if key else text.rindex("-", start, parent.children[0].start)
            margin = " " * column(text, anchor)
            is_airy = key is None and (
                "\n\n" in text[entries[0][1] : entries[1][0]]
                if entries[1:]
                else isinstance(value, dict) and len(value) > 1
            )
            gap = "\n" * (1 + is_airy) + margin
            forms = [
                f"{key}:{yaml_format.after_colon(value)}"
                if key
                else f"- {yaml_format.indented(yaml_format.block(value), 2)}",
                f"{f'{key}:' if key else '-'} {yaml_format.as_json(value)}",
            ]
        else:
            is_tall = "\n" in text[parent.start : start]
            gap, unit = f",\n{margin}" if is_tall else ", ", re.search(r"\n([ \t]+)", text)
            is_spread = is_tall and unit and yaml_format.is_nested(value)
            form = yaml_format.as_json(value, unit[1] if unit and is_spread else None)
            spell = yaml_format.as_json if self._is_json else yaml_format.inline
            forms = [(f"{spell(key)}: " if key else "") + (form if self._is_json else spell(value))]
        for form in (yaml_format.indented(each, margin) for each in forms):
            at = entries[index - 1][1] if index else start
            yield text[:at] + (gap + form if index else form + gap) + text[at:]

    def _keep(self, texts: Iterable[str], at: Location, change: Callable[[Any], object]) -> None:
        texts = list(texts)
        # A block at the end of a file that lacks its last line end can't be followed or moved without one.
        for ending in ("",) if self.text.endswith("\n") else ("", "\n"):
            wanted = self._read(self.text + ending) if ending else deepcopy(self.data)
            change(_within(wanted, at[:-1]))
            for text in (each + ending for each in texts):
                with suppress(DefinitionError):
                    if self._read(text) == wanted:
                        self.text, self.data = text, wanted
                        return
        raise CannotEditAlone

    def _read(self, text: str) -> dict[str, Any]:
        return (read_front_matter if self._is_role else parse_document)(self._file, text).data

    def _span(self, at: Location) -> Span:
        text = self.text
        if self._is_role:
            text = BARE_DESCRIPTION.sub(lambda line: line[1] + "x" * len(line[2]), text)
        try:
            span = outline(text, is_json=self._is_json)
        except yaml.YAMLError:
            raise CannotEditAlone from None
        for key in at:
            index = span.index(key)
            if index is None or index >= len(span.children):
                raise CannotEditAlone
            span = span.children[index]
        return span

    def _slots(self, parent: Span) -> list[tuple[int, int]]:
        if not parent.children:
            raise CannotEditAlone
        return slots(self.text, parent)


def _within(data: Any, at: Location) -> Any:
    return _within(data[at[0]], at[1:]) if at else data


def _as_read(value: object) -> object:
    """The loader leaves numbers and flags as text."""
    if isinstance(value, dict):
        return {key: _as_read(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_read, value))
    return yaml_format.as_json(value) if isinstance(value, int) else value
