"""Frozen values: nodes, pods, gangs, events and quantities. No input or output."""
