"""What a rule is, and how a pod gets a node. It names no plugin."""
