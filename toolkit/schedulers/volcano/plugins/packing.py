"""The arguments of the two plugins that pack."""

from toolkit.model.settings import VolcanoPlugin
from toolkit.model.units import CPU, MEMORY
from toolkit.plugins.racks import RackArguments


def packing_weights(
    plugin: VolcanoPlugin | None, prefix: str = "binpack"
) -> tuple[tuple[str, int], ...]:
    given = plugin.arguments if plugin else {}
    keys = {name: f"{prefix}.{name}" for name in (CPU, MEMORY)}
    keys |= {name: f"{prefix}.resources.{name}" for name in given.get(f"{prefix}.resources", ())}
    return tuple((name, given.get(key, 1)) for name, key in keys.items())


def rack_arguments(plugin: VolcanoPlugin | None) -> RackArguments:
    given, usual = plugin.arguments if plugin else {}, RackArguments()
    return RackArguments(
        packing_weights(plugin, "hypernode.binpack"),
        given.get("hypernode.binpack.normal-pod.enable", usual.packs_others),
        given.get("hypernode.binpack.normal-pod.fading", usual.fading),
    )
