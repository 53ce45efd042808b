"""Volumes, and devices that are asked for by claim."""
