"""Workload traces to Kubernetes objects."""
