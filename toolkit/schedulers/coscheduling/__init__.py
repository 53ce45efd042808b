"""The Coscheduling plugin of scheduler-plugins."""
