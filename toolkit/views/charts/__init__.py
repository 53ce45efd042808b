"""Pictures, as plotly's own dictionaries."""
