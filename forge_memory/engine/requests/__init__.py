"""Everything that a client can ask.

A request says what it takes, its route, who may make it, and what it does.
The HTTP backend, the REST routes and the server's checks of rights all follow from that.
"""
