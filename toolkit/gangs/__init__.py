"""One gang scheduler a file: when pods are tried, hold a node, start and are released."""
