"""When pods are tried, hold a node, start and are released. One scheduler a folder."""
