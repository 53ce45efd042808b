"""Questions about scenarios and results, answered by using the engine as a user would."""
