"""Reading files and values as people save and type them."""
