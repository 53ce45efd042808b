"""`make packing`: the table of Weng and others (USENIX ATC 2023), beside ours over ten seeds."""

import sys
from itertools import combinations
from statistics import mean

import toolkit

TOLERANCE = 0.5
# GPU allocation in percent at a demand of 100% and of 130%, from the authors' result files.
PUBLISHED = {
    "random": (86.30, 87.47),
    "dot-product": (90.62, 90.85),
    "gpu-clustering": (91.65, 91.88),
    "gpu-packing": (91.78, 92.00),
    "best-fit": (92.86, 93.08),
    "fgd": (95.23, 95.39),
}


def main():
    trace, ours = toolkit.load_trace("alibaba-2023-gpu-nodes"), {}
    print(f"{'policy':16}{'at 100%':>9}{'published':>11}{'at 130%':>9}{'published':>11}")
    for policy, theirs in PUBLISHED.items():
        curves = [toolkit.pack(trace, policy, seed).allocated for seed in range(10)]
        ours[policy] = [mean(curve[demand] for curve in curves) for demand in (100, 130)]
        print(
            f"{policy:16}" + "".join(f"{a:9.2f}{b:11.2f}" for a, b in zip(ours[policy], theirs)),
            flush=True,
        )
    gap = max(abs(a - b) for policy in ours for a, b in zip(ours[policy], PUBLISHED[policy]))
    ranked = all(
        ours[worse][column] < ours[better][column]
        for worse, better in combinations(PUBLISHED, 2)
        for column in (0, 1)
        if PUBLISHED[better][column] - PUBLISHED[worse][column] > TOLERANCE
    )
    print(f"The largest gap is {gap:.2f} points. The ranking is the same: {ranked}.")
    return 0 if ranked and gap <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
