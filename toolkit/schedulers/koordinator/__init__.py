"""Three generations of Koordinator's gang scheduling."""
