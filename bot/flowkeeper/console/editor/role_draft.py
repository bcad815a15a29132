"""A role that is being edited. It need not be valid."""

from typing import Any, cast, get_args

from flowkeeper.console.editor.edits import Edit, keys_of, settled, text_of
from flowkeeper.console.editor.files import name_of
from flowkeeper.console.editor.yaml_edit import YamlText
from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.role import Tool
from flowkeeper.definitions.role_file import FrontMatter, split_role, tool_entries, tool_named

_TOOLS = "allowed-tools"


class RoleDraft:
    """Raises DefinitionError for a text that can't be shown as a form."""

    def __init__(self, path: str, text: str) -> None:
        front, self._body = split_role(path, text)
        self._name, self._source = name_of(path), YamlText(path, front)
        self._fence = text[len(front) : len(text) - len(self._body)]

    @property
    def text(self) -> str:
        return self._source.text + self._fence + self._body

    @property
    def keys(self) -> dict[str, Any]:
        return self._source.data | {"instructions": self._body.strip()}

    @property
    def tools(self) -> list[str | None]:
        return list(map(tool_named, self._entries))

    @property
    def other_tools(self) -> list[str]:
        return [entry for entry in self._entries if not tool_named(entry)]

    @property
    def _entries(self) -> list[str]:
        # The loader takes an empty text, but not an empty list, for no key at all.
        written = self._source.data.get(_TOOLS)
        if written != "" and isinstance(entries := tool_entries(written), list):
            return list(map(text_of, entries))
        builtin = load_catalog({})
        return list(builtin.role(self._name).tools if self._name in builtin.role_names else get_args(Tool))

    def apply(self, edit: Edit) -> None:
        if edit.do == "tool" and edit.value and edit.key not in self.tools:
            self._allow([*self._entries, edit.key])
        elif edit.do == "tool" and not edit.value:
            self._allow([entry for entry in self._entries if tool_named(entry) != edit.key])
        elif edit.do == "lines":
            typed = cast(list[str], tool_entries(str(edit.value)))
            others = [
                entry for entry in typed if not tool_named(entry) or tool_named(entry) not in self.tools
            ]
            self._allow([*filter(tool_named, self._entries), *others])
        elif edit.do == "set" and edit.key == "instructions":
            gap = self._body.removesuffix(self._body.lstrip()) if self._body.strip() else "\n\n"
            self._body = f"{gap}{str(edit.value).strip()}\n"
        elif edit.do == "set" and (value := settled(edit.value, self._source.data.get(edit.key))):
            self._put(edit.key, value)
        elif edit.do == "set" and edit.key in self._source.data:
            self._source.drop((edit.key,))

    def _allow(self, entries: list[str]) -> None:
        is_one_line = entries and isinstance(self._source.data.get(_TOOLS), str)
        self._put(_TOOLS, ", ".join(entries) if is_one_line else entries)

    def _put(self, key: str, value: object) -> None:
        if not self._source.data:
            self._source = YamlText(f"{self._name}.md", f"{self._source.text}name: {self._name}\n")
        self._source.put((key,), value, keys_of(FrontMatter))
