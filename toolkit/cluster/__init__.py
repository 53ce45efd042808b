"""The state of one run: the nodes' arrays, the pods, the ledgers and the log."""
