"""Bytes to objects and back: files, YAML, JSON and wrappers."""
