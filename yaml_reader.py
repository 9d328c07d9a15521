"""Reading YAML that people write by hand, so that every complaint has a line and a suggestion.

A `Setting` is a node that remembers where it stands. Text is interpreted only when the caller
says what it expects, so `no` can be a name and `1e3` is never a surprise.
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml

from .errors import Error
from .inputs import note_input

_T = TypeVar("_T")
_NULL = "tag:yaml.org,2002:null"
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def suggestion(word: str, known: Collection[str]) -> str:
    """What to tell someone who wrote `word`: the nearest known one, or else all if they are few."""
    by_spelling = {_folded(name): name for name in reversed(list(known))}  # The first wins.
    if close := get_close_matches(_folded(word), by_spelling, n=1):
        return f"; did you mean {by_spelling[close[0]]!r}?"
    return f"; choose from {', '.join(sorted(known))}" if len(known) < 20 else ""


def _folded(word: str) -> str:
    """Letter case and word separators make no difference."""
    return re.sub(r"[-_\s]", "", word).casefold()


@dataclass(frozen=True)
class Setting:
    file: str
    node: yaml.Node

    def error(self, problem: str) -> Error:
        mark = cast(yaml.Mark, cast(Any, self.node).start_mark)
        return Error(f"{self.file}:{mark.line + 1}: {problem}")

    @contextmanager
    def blamed(self) -> Generator[None]:
        """Give any `Error` from this block the setting's file and line."""
        try:
            yield
        except Error as error:
            raise self.error(str(error)) from error

    @property
    def is_empty(self) -> bool:
        return self.node.tag == _NULL

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def text(self, expected: str = "text") -> str:
        if not isinstance(self.node, yaml.ScalarNode) or self.is_empty:
            raise self._mismatch(expected)
        return self.node.value.strip()

    def integer(self) -> int:
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", text := self.text("a whole number")):
            raise self._mismatch("a whole number")
        return int(text)

    def number(self) -> float:
        text = self.text("a number")
        if not re.fullmatch(r"[-+]?([0-9]{1,18}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text):
            raise self._mismatch("a number")
        return float(text)

    def flag(self) -> bool:
        if (text := self.text("true or false").lower()) not in _FLAGS:
            raise self._mismatch("true or false")
        return _FLAGS[text]

    def choice(self, what: str, known: Mapping[str, _T]) -> _T:
        """What `known` has for this word."""
        text = self.text(f"one {what}")
        folded = _folded(text)
        for name, value in known.items():
            if _folded(name) == folded:
                return value
        raise self.error(f"unknown {what} {text!r}{suggestion(text, known)}")

    def word(self, what: str, known: Iterable[str]) -> str:
        """The one of `known` that this is, as it is spelled there."""
        return self.choice(what, {name: name for name in known})

    def items(self) -> list[Setting]:
        """The items of a list. A lone value is a list of one."""
        if isinstance(self.node, yaml.SequenceNode):
            return [Setting(self.file, item) for item in self.node.value]
        return [] if self.is_empty else [self]

    def pairs(self) -> list[tuple[Setting, Setting]]:
        """The keys and values of a mapping, or of a list of mappings."""
        pairs: dict[str, tuple[Setting, Setting]] = {}
        for item in self.items():
            if not item.is_mapping:
                raise item._mismatch("`key: value` pairs")
            for key_node, value_node in item.node.value:
                key = Setting(self.file, key_node)
                if (folded := _folded(key.text("a key"))) in pairs:
                    raise key.error(f"{key.text()!r} is given twice")
                pairs[folded] = key, Setting(self.file, value_node)
        return list(pairs.values())

    def fields(
        self, optional: Iterable[str], *, required: Collection[str] = (), what: str = "key"
    ) -> dict[str, Setting]:
        """The values of a mapping with fixed keys, which come back as they are spelled here."""
        known = {name: name for name in (*required, *optional)}
        fields = {key.choice(what, known): value for key, value in self.pairs()}
        for name in required:
            if name not in fields:
                raise self.error(f"the {what} {name!r} is missing")
        return fields

    def options(
        self, optional: Iterable[str], *, required: Collection[str] = (), what: str = "key"
    ) -> dict[str, Setting]:
        """`fields`, in which an optional key without a value counts as left out."""
        fields = self.fields(optional, required=required, what=what)
        return {k: v for k, v in fields.items() if k in required or not v.is_empty}

    def nothing(self) -> Setting:
        """An empty setting on the same line."""
        return Setting(self.file, yaml.ScalarNode(_NULL, "", cast(Any, self.node).start_mark))

    def check_version(self, kind: str, version: int) -> None:
        """Call before all else: a later version may have keys that would look like mistakes."""
        for key, value in self.pairs():
            if key.text().lower() == "version" and value.integer() != version:
                raise value.error(
                    f"this npuc reads {kind} files of version {version}, not {value.text()}"
                )

    def _mismatch(self, expected: str) -> Error:
        if isinstance(self.node, yaml.ScalarNode):
            found = "nothing" if self.is_empty else repr(self.node.value)
        else:
            found = "a mapping" if self.is_mapping else "a list"
        return self.error(f"expected {expected}, not {found}")


def read_yaml(path: Path) -> Setting:
    return parse_yaml(read_text(path), str(path))


def read_text(path: Path) -> str:
    note_input(path)
    try:
        return _decode(path.read_bytes())
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror or error}") from error


def parse_yaml(text: str, file: str) -> Setting:
    try:
        node = cast(yaml.Node | None, cast(Any, yaml).compose(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        tabs = "; indent with spaces" if "'\\t'" in str(error.problem) else ""
        raise Error(f"{file}{line}: this is not YAML: {error.problem}{tabs}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise Error(f"{file}: this is not YAML: {str(error).splitlines()[0]}") from error
    if node is None:
        raise Error(f"{file}: the file is empty")
    return Setting(file, node)


def _decode(data: bytes) -> str:
    """UTF-8, or what Windows editors save: UTF-16 with a byte order mark, or their code page."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
