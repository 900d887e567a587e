from benchmarks.dreaming import measure


def test_the_timed_dream_takes_in_one_run_on_each_history(skill):
    found = measure.growth(items=4, runs=1, times=2, shapes=["other items"], rounds=2)
    base, grown = found["base"], found["other items"]
    assert grown["history"] == grown["first"]["attempts"] > base["history"]
    assert grown["attempts"] == base["attempts"] < grown["history"]
    assert min(base[key] for key in ("changes", "seconds", "cpu_seconds", "peak_mb")) > 0
