"""Text to Kubernetes objects to model values, and back. All input is checked here."""
