"""Users' functions, and the textbook policies that are written with them."""
