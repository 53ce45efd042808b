"""Device selectors: CEL from a library, with the functions and forms that Kubernetes adds.

The library carries no foreign type, so a quantity or a version travels as a map with one key.
"""

import logging
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from toolkit.model.storage.devices import Device
from toolkit.model.units import parse_quantity

INSTALL = "Device selectors need `pip install 'scheduling-toolkit[devices]'`, from your clone"
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_STRING}|cel\s*\.\s*bind\s*\(|\.\?\s*\w+|\[\s*\?|\w+|\S|\s+")
_DOMAIN = re.compile(rf"\b(attributes|capacity)\s*\[\s*({_STRING})\s*\]")
_WALKS_MAPS = re.compile(r"\b(size|all|exists|exists_one|map|filter)\s*\(|\+")
_VERSION = re.compile(r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\w.-]+))?(?:\+[\w.-]+)?")
_BAD_QUANTITY = (
    "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
)
_OWN_NAMES = {name: f"{name}_" for name in ("orValue", "hasValue", "value")}  # of our optionals
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def is_installed() -> bool:
    return find_spec("cel") is not None


@lru_cache(maxsize=4096)
def compiled(expression: str) -> Any:
    """Raises ValueError for bad syntax."""
    import cel

    logging.getLogger("cel").setLevel(logging.CRITICAL)  # an error is an answer here
    tokens = _TOKEN.findall(_DOMAIN.sub(r"\1.domain_(\2)", expression))[::-1]
    return cel.compile(_rewritten(tokens, "")[0])


def _rewritten(tokens: list[str], closer: str) -> list[str]:
    """Consumes up to `closer`, and returns the text between its commas."""
    parts = [""]
    while tokens and (token := tokens.pop()) != closer:
        if token == "," and closer:
            parts.append("")
        elif token.startswith("cel") and token.endswith("("):
            name, value, body = _rewritten(tokens, ")")
            parts[-1] += f"[{value}].map({name}, {body})[0]"
        elif token.startswith(".?"):
            parts[-1] += f".optional_('{token[2:].strip()}')"
        elif token[0] == "[" and token[-1] == "?":
            parts[-1] += f".optional_({','.join(_rewritten(tokens, ']'))})"
        elif token in _CLOSERS:
            parts[-1] += token + ",".join(_rewritten(tokens, _CLOSERS[token])) + _CLOSERS[token]
        else:
            parts[-1] += _OWN_NAMES.get(token, token) if tokens[-1:] == ["("] else token
    return parts


def matches(expression: str, device: Device) -> bool | str:
    """Or the text of the error that the scheduler would meet."""
    sees_all = _walks_maps(expression)
    attributes, capacity = (
        tuple(pair for pair in part.items() if sees_all or _is_named(pair[0], expression))
        for part in (device.attributes, device.capacity)
    )
    domains = tuple({name.partition("/")[0] for name in device.attributes})
    return _evaluated(expression, device.id[0], attributes, capacity, domains)


@lru_cache(maxsize=4096)
def _walks_maps(expression: str) -> bool:
    return bool(_WALKS_MAPS.search(expression))


def _is_named(name: str, expression: str) -> bool:
    """Without the others, such as a serial number, devices of one model are evaluated once."""
    return name.partition("/")[2] in expression


@lru_cache(maxsize=2**16)
def _evaluated(
    expression: str,
    driver: str,
    attributes: tuple[Any, ...],
    capacity: tuple[Any, ...],
    domains: tuple[str, ...],
) -> bool | str:
    import cel

    device: dict[str, Any] = {"driver": driver, "attributes": {d: {} for d in domains}}
    device["capacity"] = {}
    values = [
        ("attributes", n, {"version": v} if t == "version" else v) for n, (t, v) in attributes
    ]
    values += [("capacity", name, {"quantity": str(amount)}) for name, amount in capacity]
    for part, name, value in values:
        domain, _, rest = name.partition("/")
        device[part].setdefault(domain, {})[rest] = value
    raised: list[str] = []
    functions = {name: _noting(function, raised) for name, function in _FUNCTIONS.items()}
    try:
        result = compiled(expression).execute(cel.Context({"device": device}, functions))
    except KeyError as error:
        return f"no such key: {error.args[0]}"
    except Exception:
        return raised[-1] if raised else "no such overload"
    if isinstance(result, bool):
        return result
    kind = {"str": "string", "float": "double"}.get(type(result).__name__, type(result).__name__)
    problem = f"unsupported type conversion from '{kind}' to bool"
    return f"CEL result of type {kind} could not be converted to bool: {problem}"


def _noting(function: Callable[..., Any], raised: list[str]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except ValueError as error:
            raised.append(str(error))
            raise

    return call


def _quantity(text: str) -> dict[str, str]:
    try:
        return {"quantity": str(parse_quantity(text))}
    except ValueError:
        raise ValueError(_BAD_QUANTITY) from None


def _semver(text: str, normalise: bool = False) -> dict[str, str]:
    if normalise:
        numbers, *rest = re.split(r"(?=[-+])", text.removeprefix("v"), maxsplit=1)
        parts = [part.lstrip("0") or "0" for part in numbers.split(".")]
        text = ".".join(parts + ["0"] * (3 - len(parts))) + "".join(rest)
    _rank({"version": text})
    return {"version": text}


def _rank(value: dict[str, str] | int) -> Any:
    """What orders quantities, or versions: a pre-release comes before its release."""
    if isinstance(value, int):
        return 1000 * value
    if "quantity" in value:
        return int(value["quantity"])
    if not (parts := _VERSION.fullmatch(value["version"])):
        raise ValueError("No Major.Minor.Patch elements found")
    words = parts[4].split(".") if parts[4] else []
    early = [(0, int(word), "") if word.isdigit() else (1, 0, word) for word in words]
    return int(parts[1]), int(parts[2]), int(parts[3]), not early, early


def _is_valid(parse: Callable[..., object]) -> Callable[..., bool]:
    def test(*arguments: Any) -> bool:
        try:
            return bool(parse(*arguments))
        except ValueError:
            return False

    return test


def _as_integer(quantity: dict[str, str]) -> int:
    if (thousandths := int(quantity["quantity"])) % 1000:
        raise ValueError("cannot convert value to integer")
    return thousandths // 1000


def _find(text: str, pattern: str) -> str:
    return found[0] if (found := re.search(pattern, text)) else ""


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "domain_": lambda domains, name: domains.get(name, {}),
    "optional_": lambda values, name: [values[name]] if name in values else [],
    "orValue_": lambda optional, default: optional[0] if optional else default,
    "hasValue_": bool,
    "value_": lambda optional: optional[0],
    "quantity": _quantity,
    "isQuantity": _is_valid(_quantity),
    "semver": _semver,
    "isSemver": _is_valid(_semver),
    "compareTo": lambda a, b: (_rank(a) > _rank(b)) - (_rank(a) < _rank(b)),
    "isGreaterThan": lambda a, b: _rank(a) > _rank(b),
    "isLessThan": lambda a, b: _rank(a) < _rank(b),
    "add": lambda a, b: {"quantity": str(_rank(a) + _rank(b))},
    "sub": lambda a, b: {"quantity": str(_rank(a) - _rank(b))},
    "asInteger": _as_integer,
    "isInteger": lambda quantity: _rank(quantity) % 1000 == 0,
    "asApproximateFloat": lambda quantity: float(Decimal(_rank(quantity)) / 1000),
    "major": lambda version: _rank(version)[0],
    "minor": lambda version: _rank(version)[1],
    "patch": lambda version: _rank(version)[2],
    "find": _find,
    "lowerAscii": str.lower,
    "upperAscii": str.upper,
    "trim": str.strip,
    "split": lambda text, separator: text.split(separator) if separator else list(text),
    "replace": str.replace,
    "indexOf": str.find,
    "lastIndexOf": str.rfind,
    "substring": lambda text, start, end=None: text[start:end],
}
