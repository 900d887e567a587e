"""Change one part of a JSON value. Changing bytes would mostly give text that is not JSON."""

import json

ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, float("nan"), float("inf"), 10**400, [], {}, [[]], [None], {"": {}}),
    *("", " ", "\0", "\ud800", "x" * 240, "é" * 240, "9" * 5000, "../x", "²", "[" * 2000, '"a"', "{}"),
    json.loads("[" * 150 + "]" * 150),
]


def spoiled(value, random):
    """`random` is a `random.Random`."""
    if isinstance(value, str) and value and random.random() < 0.3:
        at = random.randrange(len(value))
        return value[:at] + random.choice([each for each in ODD_VALUES if isinstance(each, str)]) + value[at:]
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return random.choice(ODD_VALUES)
    copy = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del copy[key]
    else:
        copy[key] = spoiled(value[key], random)
    return copy
