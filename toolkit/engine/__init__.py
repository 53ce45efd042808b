"""The clock, the cluster's arrays, the queue, the score cache and the log. It names no plugin."""
