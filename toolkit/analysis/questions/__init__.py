"""Why is it pending, and what changed?"""
