"""kube-scheduler's loop and queue, and the parts that gang plugins add to them."""
