"""What carries a request out: this process, a server, or either of them with a spool for outages."""
