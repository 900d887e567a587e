"""Look up a user's rows by a list of values."""

from typing import LiteralString


def rows_by(table: LiteralString, field: LiteralString) -> LiteralString:
    """A FROM item that takes the values and then the user.

    With `= ANY`, Postgres reads all of a user's rows wherever it expects few, as it does of a user who has
    far more than the others. OFFSET keeps this a probe of the index for each value.
    """
    return f"""unnest(%b::text[]) AS wanted (value), LATERAL (
                   SELECT * FROM {table} WHERE user_id = %s AND {field} = wanted.value OFFSET 0) AS found"""
