"""`learn`: find logs, import what is new in them, and dream meanwhile."""
