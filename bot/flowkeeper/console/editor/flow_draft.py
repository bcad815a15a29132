"""A flow that is being edited. It need not be valid, and may borrow from others."""

from itertools import count
from typing import Any

from pydantic import TypeAdapter, ValidationError

from flowkeeper.console.editor.edits import BadId, Edit, keys_of, settled, text_of
from flowkeeper.console.editor.files import name_of
from flowkeeper.console.editor.yaml_edit import YamlText
from flowkeeper.definitions.catalog import Catalog, load_catalog
from flowkeeper.definitions.document import Document
from flowkeeper.definitions.errors import NOT_STAGES, DefinitionError
from flowkeeper.definitions.flow import Flow, Stage, StageId
from flowkeeper.definitions.inheritance import filled_in

REFERENCES = ("onFail", "next", "secondOpinion")
Keys = dict[str, Any]
_WITHOUT_AGENT: dict[str, Keys] = {"@human": {"actor": "human"}, "@checks": {"pre": ["checks"]}}


class FlowDraft:
    """Raises DefinitionError for a text that can't be shown as stages."""

    def __init__(self, path: str, text: str, catalog: Catalog) -> None:
        self._path, self._catalog, self._source = path, catalog, YamlText(path, text)
        stages = self.keys.get("stages") or []
        if not (self.own and isinstance(stages, list) and all(isinstance(each, dict) for each in stages)):
            raise DefinitionError(path, None, NOT_STAGES)

    @property
    def text(self) -> str:
        return self._source.text

    @property
    def own(self) -> Keys:
        return self._source.data

    @property
    def keys(self) -> Keys:
        """With what it borrows."""
        return self._filled_in(self.own)

    @property
    def stages(self) -> list[Keys]:
        return self.keys.get("stages") or []

    def apply(self, edit: Edit) -> int | None:
        """Returns the stage to show next."""
        index, last = edit.stage, len(self.stages) - 1
        to = last + 1 if edit.to is None else min(edit.to, last + 1)
        if edit.do == "add":
            self._add(str(edit.value), to)
            return to
        if index is not None and index > last:
            return None
        if edit.do == "set" and edit.key == "id" and index is not None:
            self._rename(index, str(edit.value).strip())
        elif edit.do == "set" and edit.key == "onFail" and index is not None:
            self._loop(index, str(edit.value))
        elif edit.do == "set":
            old = (self.keys if index is None else self.stages[index]).get(edit.key)
            self._set(index, edit.key, settled(edit.value, old))
        elif edit.do == "lines":
            old = (self.keys if index is None else self.stages[index]).get(edit.key)
            self._set(index, edit.key, _items(str(edit.value), old))
        elif index is None:
            return None
        elif edit.do == "loop":
            self._loop(index, text_of(self.stages[to].get("id")) if to <= last else "")
        elif edit.do == "move" and min(to, last) != index:
            self._own_stages()
            self._source.move(("stages", index), min(to, last))
            return min(to, last)
        elif edit.do == "remove":
            self._remove(index)
            return min(index, last - 1) if last else None
        return index

    def _add(self, what: str, index: int) -> None:
        """`what` is a role, `@human` or `@checks`."""
        stem, taken = what.removeprefix("@")[:60], self._ids()
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        work = _WITHOUT_AGENT.get(what, {"agent": what})
        stage = {"id": next(name for name in names if name not in taken), **work}
        self._own_stages()
        self._source.insert(("stages", index), stage | {"gate": "default" if what == "shipper" else "auto"})

    def _rename(self, index: int, new: str) -> None:
        old = self.stages[index].get("id")
        try:
            TypeAdapter(StageId).validate_python(new)
        except ValidationError:
            raise BadId(is_taken=False) from None
        if new.lower() in self._ids(but=index):
            raise BadId(is_taken=True)
        self._set(index, "id", new)
        self._redirect(old, new)

    def _remove(self, index: int) -> None:
        old = self.stages[index].get("id")
        self._own_stages()
        self._source.drop(("stages", index))
        self._redirect(old, "")

    def _redirect(self, old: object, new: str) -> None:
        """With no new name, the references go."""
        if not old or any(stage.get("id") == old for stage in self.stages):
            return
        for index, stage in enumerate(self.stages):
            for key in (key for key in REFERENCES if stage.get(key) == old):
                if key == "onFail":
                    self._loop(index, new)
                else:
                    self._set(index, key, new)
        sizes = self.keys.get("sizes")
        for name, size in sizes.items() if isinstance(sizes, dict) else ():
            skip = size.get("skip") if isinstance(size, dict) else None
            if old in (skip := skip if isinstance(skip, list) else [skip]):
                kept = [new if each == old else each for each in skip if new or each != old]
                if "sizes" not in self.own:
                    self._source.put(("sizes",), sizes, keys_of(Flow))
                self._source.put(("sizes", name, "skip"), kept)

    def _loop(self, index: int, target: str) -> None:
        self._set(index, "onFail", target)
        if not target and "maxLoops" in self.own["stages"][index]:
            self._source.drop(("stages", index, "maxLoops"))

    def _set(self, index: int | None, key: str, value: object) -> None:
        """A borrowed key is overridden, or removed by a null."""
        if index is None:
            own, lent = self.own, self._filled_in({"extends": self.own.get("extends")})
        else:
            self._own_stages()
            own = self.own["stages"][index]
            lent = self._filled_in({"stages": [{"uses": own.get("uses")}]})["stages"][0]
        at = (key,) if index is None else ("stages", index, key)
        if (value or None) != lent.get(key):
            self._source.put(at, value or None, keys_of(Flow if index is None else Stage))
        elif key in own:
            self._source.drop(at)

    def _own_stages(self) -> None:
        """Stages that come from `extends` are borrowed one by one, so that one of them can change."""
        if "stages" not in self.own:
            borrowed = [{"uses": f"{self.own['extends']}/{stage['id']}"} for stage in self.stages]
            self._source.put(("stages",), borrowed, keys_of(Flow))

    def _ids(self, but: int | None = None) -> set[str]:
        return {text_of(stage.get("id")).lower() for index, stage in enumerate(self.stages) if index != but}

    def _filled_in(self, data: Keys) -> Keys:
        return filled_in(Document(self._path, data, {}), self._catalog.flow_names, self._lend).data

    def _lend(self, name: str) -> Flow:
        # A file can borrow from the built-in flow that it replaces.
        return (load_catalog({}) if name == name_of(self._path) else self._catalog).flow(name)


def _items(typed: str, old: object) -> list[object]:
    """A line that is unchanged keeps its item, so a criterion that starts with `run:` stays prose."""
    prose = {
        each.strip(): each for each in (old if isinstance(old, list) else [old]) if isinstance(each, str)
    }
    lines = filter(None, map(str.strip, typed.split("\n")))
    return [
        prose.get(each) or ({"run": each[4:].strip()} if each.startswith("run:") else each) for each in lines
    ]
