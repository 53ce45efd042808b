"""Queues and quotas: of namespaces, Volcano, Koordinator and Kueue."""
