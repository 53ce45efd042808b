"""Kueue: it decides when a job may make its pods, above whichever scheduler places them."""
