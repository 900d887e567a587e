import itertools
import json

from benchmarks.real_logs import copies


def test_a_copy_has_its_own_names_and_ids_and_shares_the_rest():
    originals = [
        [{"item": "t1", "environment": {"name": name}, "actions": [{"command": f"python {name}.py"}]}]
        for name in ("cart", "search", "invoices", "coupons")
    ]
    first, *_, again = map(json.loads, itertools.islice(copies.copies(copies.templates(originals)), 5))
    assert (first["item"], first["actions"]) == ("t1aaa", [{"command": "python cartaaa.py"}])
    assert (again["item"], again["actions"]) == ("t1aab", [{"command": "python cartaab.py"}])
    assert first["environment"] == again["environment"] == {"name": "cart"}
