"""The log, read: pods and their runs, findings and narration."""
