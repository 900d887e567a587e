"""Answers to the questions of an operator. They only read, and need only Postgres."""
