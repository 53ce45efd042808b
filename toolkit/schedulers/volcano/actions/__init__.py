"""What a session does, in the order that the configuration gives. One action a file."""
