"""Figures for research: metrics, sweeps, packing and the optimum."""
