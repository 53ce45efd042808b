"""YAML to plain values, built from the C parser's events so that limits hold while it reads."""

import re
from typing import Any

import yaml
from yaml import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from toolkit.formats.fields import UNRENDERED, Unquoted
from toolkit.formats.limits import MAX_ALIASED_VALUES, MAX_DEPTH
from toolkit.model.errors import InputError

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, bool | None] = dict.fromkeys(["", "~", "null", "Null", "NULL"])
_WORDS |= dict.fromkeys(["true", "True", "TRUE"], True)
_WORDS |= dict.fromkeys(["false", "False", "FALSE"], False)
_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,30})|[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# kubectl reads these as booleans and octal numbers. Where only text makes sense, they stay text.
_OLD_WORDS = dict.fromkeys("y Y yes Yes YES on On ON".split(), True)
_OLD_WORDS |= dict.fromkeys("n N no No NO off Off OFF".split(), False)
_OCTAL = re.compile(r"0o?[0-7]{1,20}")
_TEXT_FIELD = re.compile(r"key|value|namespace|image|queue|.*[nN]ame")
_TEXT_MAPS = frozenset(
    "labels annotations matchLabels nodeSelector selector requests limits allocatable capacity "
    "minResources overhead".split()
)
_SLIPS = {
    "\t": "a tab; YAML is indented with spaces, not tabs",
    "\xa0": "a no-break space; type a plain one",
    r"^\s*```": "a Markdown fence; remove it",
    r"^\s*/[/*]": "a comment that neither JSON nor YAML allows; remove it",
}


def parse_yaml(text: str, origin: str, repeats: list[str]) -> list[Any]:
    """The documents of a stream. Where a key is repeated goes into `repeats`."""
    try:
        return _Builder(text, repeats).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        start = error.context_mark.line if error.context_mark else line
        lines = text.split("\n", line + 1)[: line + 1]
        suspect = "".join(lines[start : start + 1] + lines[line:])
        problem = f"{error.problem} {error.context or ''}".strip() + _likely_cause(lines)
        problem = UNRENDERED if "{{" in suspect else problem
        raise InputError(f"{origin}: line {line + 1}: {problem}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{origin}: is not YAML: {' '.join(str(error).split())}") from None


def _likely_cause(lines: list[str]) -> str:
    """The parser may stumble some lines after a slip of pasting, so the last few are searched."""
    for number in range(len(lines), 0, -1)[:5]:
        for sign, cause in _SLIPS.items():
            if re.search(sign, lines[number - 1]):
                return f" (line {number} has {cause})"
    return ""


class _Ambiguous(str):
    def as_text(self) -> str:
        return str(self) if self in _OLD_WORDS else Unquoted(self)

    def as_typed(self) -> bool | int:
        return _OLD_WORDS[self] if self in _OLD_WORDS else int(self, 8)


class _PlainScalars(dict[str, Any]):
    """What each unquoted text means. A dump repeats them, so each is read and stored once."""

    def __missing__(self, text: str) -> Any:
        if text in _OLD_WORDS or (text[0] == "0" and _OCTAL.fullmatch(text)):
            return _Ambiguous(text)
        number = text[0] in "0123456789-+." and _NUMBER.fullmatch(text)
        value = self[text] = text if not number else int(text) if number[1] else Unquoted(text)
        return value


class _Builder:
    def __init__(self, text: str, repeats: list[str]) -> None:
        self.repeats, self.field = repeats, ""  # whose value is being built
        self.next_event = _Parser(text).get_event
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, its size, its height
        self.values = self.aliased = self.deepest = 0
        self.plain = _PlainScalars(_WORDS)
        self.keys: dict[str, str] = {}

    def documents(self) -> list[Any]:
        found = []
        while (event := self.next_event()) is not None:
            if type(event) is yaml.DocumentStartEvent:
                found.append(self.build(self.next_event(), 0))
        return found

    def build(self, event: Any, depth: int) -> Any:
        if not event.anchor:
            return self.value(event, depth)
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        before, deepest, self.deepest = self.values, self.deepest, depth
        value = self.value(event, depth)
        self.anchors[event.anchor] = value, self.values - before + 1, self.deepest - depth
        self.deepest = max(self.deepest, deepest)
        return value

    def value(self, event: Any, depth: int) -> Any:
        if type(event) is ScalarEvent:
            is_text = event.style or (event.tag or "").endswith(":str")
            value = event.value if is_text else self.plain[event.value]
            return value.as_text() if type(value) is _Ambiguous else value
        if (depth := depth + 1) > self.deepest:
            self.deepest = depth
            if depth > MAX_DEPTH:
                raise _fault(event, f"nested deeper than the limit of {MAX_DEPTH}")
        found = self.mapping(depth) if type(event) is MappingStartEvent else self.sequence(depth)
        self.values += len(found)
        return found

    def sequence(self, depth: int) -> list[Any]:
        found = []
        while type(event := self.next_event()) is not SequenceEndEvent:
            found.append(self.build(event, depth))
        return found

    def mapping(self, depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: set[str] = set()
        holds_text = self.field in _TEXT_MAPS
        next_event, plain, stored = self.next_event, self.plain, self.keys.setdefault
        while type(event := next_event()) is not MappingEndEvent:
            if type(event) is ScalarEvent and not event.anchor:
                key = stored(event.value, event.value)
            elif isinstance(built := self.build(event, depth), dict | list):
                raise _fault(event, "a key must be text")
            else:
                key = str(built)
            if type(item := next_event()) is ScalarEvent and not (item.anchor or item.tag):
                value = item.value if item.style else plain[item.value]  # the usual, without a call
                if type(value) is _Ambiguous:
                    is_text = holds_text or _TEXT_FIELD.fullmatch(key)
                    value = value.as_text() if is_text else value.as_typed()
            else:
                self.field = key
                value = self.build(item, depth)
            if key == "<<" and not getattr(event, "style", None):
                for part in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise _fault(event, "only mappings can be merged with <<")
                    found |= part  # as kubectl does, even over the keys before it
                    merged.update(part)
                continue
            if key in found and key not in merged:
                if depth == 1 and key in ("apiVersion", "kind"):
                    raise _fault(event, f"the key {key!r} appears twice; is a `---` missing?")
                self.repeats.append(f"{key} on line {event.start_mark.line + 1}")
            found[key] = value
        return found

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise _fault(event, f"the alias *{event.anchor} is undefined or circular")
        value, size, height = self.anchors[event.anchor]
        self.values += size
        self.aliased += size
        self.deepest = max(self.deepest, depth + height)
        if self.aliased > MAX_ALIASED_VALUES:
            raise _fault(event, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        if self.deepest > MAX_DEPTH:
            raise _fault(event, f"nested deeper than the limit of {MAX_DEPTH}")
        return value


def _fault(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> Any:
    # Kubernetes reads more words as booleans, and more digits as numbers, than PyYAML does.
    risky = text in ("y", "Y", "n", "N") or _NUMBER.fullmatch(text) or text.startswith("0o")
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style='"' if risky else None)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Unquoted, _represent_text)


def write_yaml(documents: list[Any]) -> str:
    return str(yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True))
