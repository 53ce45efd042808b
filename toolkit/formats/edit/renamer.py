"""What stands for each name, label, image and address in an anonymised scenario."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from toolkit.formats.edit import public_words
from toolkit.formats.edit.aliases import KEYWORDS
from toolkit.formats.edit.schemas import KEEP, Schema, kept, plain
from toolkit.formats.fields import Field
from toolkit.formats.kinds import pods
from toolkit.formats.kinds.known import RESOURCES
from toolkit.formats.kinds.objects import type_of
from toolkit.formats.kinds.verdicts import PASSING, causes_in, verdict_on
from toolkit.formats.text.wrappers import Raw
from toolkit.model.selectors import is_warning

_KNOWN_KINDS = {kind for _, kind in RESOURCES}
_KNOWN_GROUPS = {group for group, _ in RESOURCES}
_QUOTA_PREFIX = re.compile(r"(requests\.|limits\.|count/)?(.*)", re.DOTALL)


class Renamer:
    """It notes the `texts` that it is given, and the label `keys` by which anything selects."""

    def __init__(
        self, images: Iterable[str], rename: Callable[[str], str], keys: Iterable[str]
    ) -> None:
        self.rename, self.texts, self.keys = rename, set[str](), set(keys)
        self.images = {image: f"image-{n}:1" for n, image in enumerate(sorted(images))}
        self.addresses = {"": "", "0.0.0.0": "0.0.0.0"}

    def name(self, value: Any) -> str:
        text = Field(value).text() if not isinstance(value, str) else str(value)
        self.texts.add(text)
        return text if text in public_words.NAMES else self.rename(text)

    def key(self, value: Any) -> str:
        text = Field(value).text()
        if text in public_words.KEYS:
            return text
        domain, slash, rest = text.partition("/")
        if slash and domain in public_words.DOMAINS:
            return f"{domain}/{self.name(rest)}"
        if slash and domain.endswith(".kubernetes.io"):
            return f"{self.name(domain)}.kubernetes.io/{self.name(rest)}"
        return self.name(text)

    def taint_key(self, value: Any) -> str:
        """One that no fix may tolerate stays so."""
        alias = self.resource(value)  # a taint may be named after a resource
        return alias + "-unhealthy" * (is_warning(Field(value).text()) and not is_warning(alias))

    def owner(self, owner: Any) -> Raw:
        found: Raw = kept(owner, plain("apiVersion kind controller") | {"name": self.name})
        group, kind = type_of(found)
        if kind not in _KNOWN_KINDS:
            found["kind"] = f"Kind{self.name(kind)}"
        if group not in _KNOWN_GROUPS:
            found["apiVersion"] = f"{self.name(group)}/v1"
        return found

    def quota_keys(self, hard: Any) -> Raw:
        parts = {key: _QUOTA_PREFIX.fullmatch(key) for key in Field(hard).mapping()}
        return {(m[1] or "") + self.resource(m[2]): hard[key] for key, m in parts.items() if m}

    def selected_key(self, value: Any) -> str:
        self.keys.add(Field(value).text())
        return self.key(value)

    def value_of(self, key: str, value: Any) -> Any:
        if key in public_words.SETTINGS:
            return Field(value).text()
        return "__".join(map(self.name, Field(value).text().split("__")))  # a volume's zones

    def labels(self, labels: Raw) -> Raw:
        read = {
            k: v
            for k, v in (labels.items() if isinstance(labels, dict) else ())
            if k in self.keys or k in public_words.NAMING or k in public_words.SETTINGS
        }
        return {self.key(key): self.value_of(key, value) for key, value in read.items()}

    def selector(self, labels: Any) -> Raw:
        self.keys.update(Field(labels).mapping())
        return self.labels(labels)

    def requirement(self, item: Raw) -> Raw:
        key, values = item.get("key"), item.get("values") or ()
        found = {"key": self.selected_key(key)}
        return found | {
            "operator": item.get("operator"),
            "values": [self.value_of(str(key), v) for v in values],
        }

    def resource(self, name: Any) -> str:
        public = public_words.RESOURCE.fullmatch(str(name)) or name == "storage"
        return str(name) if public else self.key(name)

    def amounts(self, amounts: Any) -> Raw:
        return {self.resource(name): kept(n, KEEP) for name, n in Field(amounts).mapping().items()}

    def image(self, image: Any) -> str:
        return self.images.get(pods.tagged(Field(image).text()), "image:1")

    def node_images(self, listed: list[Raw]) -> list[Raw]:
        return [
            {"names": names, "sizeBytes": image.get("sizeBytes")}
            for image in filter(None, listed)
            if (names := [self.images[n] for n in image.get("names") or () if n in self.images])
        ]

    def address(self, address: Any) -> str:
        return self.addresses.setdefault(str(address), f"2001:db8::{len(self.addresses):x}")

    def condition(self, given: Any) -> Raw:
        """Of a scheduler's verdict only the causes stay, which `audit` compares."""
        found: Raw = kept(given, plain("type status reason lastTransitionTime"))
        if message := verdict_on(Field({"status": {"conditions": [given]}})):
            causes = causes_in(message, self.resource, self.name)
            found["message"] = "; ".join(sorted(causes)) or PASSING
        return found

    def roles(self, roles: Raw, schema: Schema) -> Raw:
        return {
            (r if r.lower() in KEYWORDS else self.name(r.lower())): kept(role, schema)
            for r, role in roles.items()
        }
