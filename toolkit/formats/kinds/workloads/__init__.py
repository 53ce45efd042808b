"""The kinds that make pods: from each manifest to its controller, one family a file."""
