import json
import random
import re

from forge_memory.postgres.erasure import _as_in_json
from forge_memory.postgres.json_search import Quotes


def test_quotes_are_found_wherever_their_patterns_would_be():
    dice, outcomes = random.Random(0), set()

    def text(least, most):
        return "".join(dice.choices('ab é"\\\n', k=dice.randint(least, most)))

    for _ in range(400):
        quotes = [text(12, 40) for _ in range(3)]
        data = text(0, 20) + dice.choice(quotes)[dice.choice((0, 0, 2)) :] + text(0, 9)
        for _ in range(dice.randint(1, 3)):
            data = json.dumps({"said": data}, ensure_ascii=False)
        expected = any(re.search(_as_in_json(quote), data) for quote in quotes)
        assert Quotes(quotes).any_in(data) == expected
        outcomes.add(expected)
    assert outcomes == {True, False}
