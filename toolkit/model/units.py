"""Quantities, durations and CPU lists, to and from text. All of them are integers inside."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from toolkit.kernels.cpusets import cpus_in

CPU, MEMORY, STORAGE, PODS, GPU = "cpu", "memory", "ephemeral-storage", "pods", "nvidia.com/gpu"

SECOND = 1_000_000  # the clock counts microseconds, so that equal times compare equal
MAX_SECONDS = 10**11
MAX_CARDS = 1024  # GPUs of one node, where each card is tracked
MAX_QUANTITY_LENGTH = 64
MAX_CPU_ID = 8191

_SUFFIXES = {suffix: Fraction(1000) ** (i - 3) for i, suffix in enumerate([*"num", "", *"kMGTPE"])}
_SUFFIXES |= {f"{letter}i": Fraction(1024) ** (i + 1) for i, letter in enumerate("KMGTPE")}
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_QUANTITY = re.compile(rf"([+-]?{_NUMBER}(?:[eE][+-]?[0-9]{{1,2}})?)([A-Za-z]*)")
_TIME_UNITS: dict[str, Fraction | int] = {
    "ns": Fraction(1, 1000),
    "us": 1,
    "µs": 1,
    "ms": 1000,
    "s": SECOND,
}
_TIME_UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND, "d": 86_400 * SECOND}
_TIME_PART = re.compile(rf"({_NUMBER})({'|'.join(_TIME_UNITS)})")


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> int:
    """A Kubernetes quantity in thousandths, rounded up."""
    match = _QUANTITY.fullmatch(text) if len(text) <= MAX_QUANTITY_LENGTH else None
    if not match or match[2] not in _SUFFIXES:
        raise ValueError("is not a quantity such as 500m, 2 or 4Gi")
    value = Fraction(match[1]) * _SUFFIXES[match[2]]
    if value < 0:
        raise ValueError("is negative")
    return math.ceil(value * 1000)


def whole_units(resource: str, thousandths: int) -> int:
    """The amount as the scheduler counts it: millicores, or base units rounded up."""
    return thousandths if resource == CPU else -(-thousandths // 1000)


def in_bytes(resource: str) -> bool:
    return resource.endswith((MEMORY, STORAGE)) or resource.startswith("hugepages-")


def format_quantity(resource: str, amount: int) -> str:
    """An exact Kubernetes quantity for an amount in the scheduler's units."""
    if resource == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and in_bytes(resource):
        for suffix in ("Ti", "Gi", "Mi", "Ki"):
            if amount % _SUFFIXES[suffix] == 0:
                return f"{amount // _SUFFIXES[suffix]}{suffix}"
    return str(amount)


def display_unit(resource: str) -> tuple[int, str]:
    """What to divide an amount by for people to read, and what the result is called."""
    if in_bytes(resource):
        return 2**30, f"GiB of {resource}"
    return {CPU: (1000, "CPUs"), GPU: (1, "GPUs"), PODS: (1, "pod slots")}.get(
        resource, (1, resource)
    )


def format_number(value: float, decimals: int = 3) -> str:
    return f"{value:,.{decimals}f}".rstrip("0").rstrip(".")


def format_amount(resource: str, amount: float) -> str:
    """An amount for people to read, such as `1.5 CPUs`."""
    scale, unit = display_unit(resource)
    if amount == scale and resource in (CPU, GPU, PODS):
        unit = unit.removesuffix("s")
    return f"{format_number(amount / scale)} {unit}"


@lru_cache(maxsize=4096)
def parse_duration(text: str) -> int:
    """`90s`, `1h30m` or bare seconds, in microseconds."""
    parts = [] if len(text) > MAX_QUANTITY_LENGTH else _TIME_PART.findall(text)
    if not parts and re.fullmatch(_NUMBER, text[:MAX_QUANTITY_LENGTH]):
        parts, text = [(text[:MAX_QUANTITY_LENGTH], "s")], f"{text}s"
    if not parts or "".join(number + unit for number, unit in parts) != text:
        raise ValueError("is not a time such as 90s, 5m or 1h30m")
    time = round(sum(Fraction(number) * _TIME_UNITS[unit] for number, unit in parts))
    if time > MAX_SECONDS * SECOND:
        raise ValueError(f"is longer than the limit of {MAX_SECONDS:,} seconds")
    return int(time)


def format_duration(time: int) -> str:
    """Microseconds as text that `parse_duration` reads back."""
    seconds, rest = divmod(time, SECOND)
    return f"{seconds}.{rest:06}".rstrip("0").rstrip(".") + "s"


def parse_cpus(text: str) -> int:
    """A list such as `0-3,8` as a set of CPUs."""
    cpus = 0
    for part in text.split(",") if text.strip() else ():
        match = re.fullmatch(r"\s*([0-9]{1,9})(?:-([0-9]{1,9}))?\s*", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError("is not a list of CPUs such as 0-3,8")
        first, last = int(match[1]), int(match[2] or match[1])
        if last > MAX_CPU_ID:
            raise ValueError(f"names a CPU above the limit of {MAX_CPU_ID}")
        cpus |= (2 << last) - (1 << first)
    return cpus


def format_cpus(cpus: int) -> str:
    runs = zip(cpus_in(cpus & ~(cpus << 1)), cpus_in(cpus & ~(cpus >> 1)))
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
