"""The operations on one skill, which the client, the server and the commands share."""
