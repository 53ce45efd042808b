"""The agenda, and the actors that every cluster has."""
