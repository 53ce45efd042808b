"""The orders, limits and votes that actions go by. One plugin a file."""
