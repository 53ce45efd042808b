"""What would start it, and how to do that on a real cluster."""
