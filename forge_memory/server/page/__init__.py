"""Internal: the web page, and the routes that only it reads."""
