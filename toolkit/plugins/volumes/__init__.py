"""The four rules for persistent volumes, and their ledger."""
