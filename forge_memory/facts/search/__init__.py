"""One user's facts in process, and the search over them."""
