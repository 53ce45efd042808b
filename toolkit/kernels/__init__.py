"""The arithmetic of scheduling: arrays in, arrays out, and no import but NumPy.

Amounts are int64, CPU in millicores. One letter names each axis: N nodes, Z zones, M masks of
zones, R resources, P pods, G gangs, D domains, Q queues, K places for pods on a node.
"""

from toolkit.kernels.amplification import amplified_allocatable, amplified_fit, amplify
from toolkit.kernels.domains import pods_per_domain
from toolkit.kernels.load import load_score, over_threshold
from toolkit.kernels.order import fair_keys, legacy_keys, queue_order
from toolkit.kernels.quorum import Match, quorum_shortfall
from toolkit.kernels.scores import (
    balance_of_two,
    balanced_allocation,
    least_allocated,
    most_allocated,
)
from toolkit.kernels.shares import dominant_share, share_by_weight
from toolkit.kernels.victims import choose_victims, preemption_keys, protected_by_budgets
from toolkit.kernels.zones import split_over_zones, zone_masks

__all__ = [
    "Match",
    "amplified_allocatable",
    "amplified_fit",
    "amplify",
    "balance_of_two",
    "balanced_allocation",
    "choose_victims",
    "dominant_share",
    "fair_keys",
    "least_allocated",
    "legacy_keys",
    "load_score",
    "most_allocated",
    "over_threshold",
    "pods_per_domain",
    "preemption_keys",
    "protected_by_budgets",
    "queue_order",
    "quorum_shortfall",
    "share_by_weight",
    "split_over_zones",
    "zone_masks",
]
