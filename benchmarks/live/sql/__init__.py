"""One try at a question about a database, with another agent's attempts at other questions in memory."""
