"""Controls that change a scenario, run it and update a picture. No scheduling logic."""
