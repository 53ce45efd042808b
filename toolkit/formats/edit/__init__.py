"""Objects to objects: what-ifs, fixes, redacting and anonymising."""
