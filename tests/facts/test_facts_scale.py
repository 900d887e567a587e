"""The benchmarks of scale and of LoCoMo, at a small size and on made-up data."""

import gzip
import json
from unittest.mock import ANY

import numpy as np
import pytest

from benchmarks.facts import bulk, scale
from benchmarks.facts.synthetic import Corpus
from benchmarks.locomo import loading, product, scoring
from forge_memory.facts.search import ranking, searching
from forge_memory.facts.search.vectors import VectorTable


def test_copied_users_are_whole_and_guessing_finds_what_an_exact_search_does(shared, monkeypatch):
    corpus = Corpus(60)
    bulk.fill(shared, "source", range(600), corpus, corpus.embedder(shared._skill.embed))
    bulk.copy(shared, "source", ["first", "second", "third"], 30)
    copied = shared.facts("second").list()
    assert (len(copied), {fact.user for fact in copied}) == (30, {"second"})
    assert shared.facts("second").why(copied[0].id).fact.text == copied[0].text
    questions = [corpus.question() for _ in range(20)]
    monkeypatch.setattr(searching, "MOST_SCANNED", 0)
    monkeypatch.setattr(ranking, "_CANDIDATES", 0)
    assert scale.share_found(shared, "source", questions) >= 0.95
    monkeypatch.setattr(VectorTable, "guesses", lambda table, query: -table.cosines(np.arange(600), query))
    assert scale.share_found(shared, "source", questions) < 0.95


def test_the_scale_benchmark_reports_every_figure(skill, capsys):
    sizes = "--base 5 --large 20 --users 2 --per-user 10 --words 20 --queries 3 --writes 1 --json"
    scale.main(sizes.split())
    figures = json.loads(capsys.readouterr().out)
    searches = figures["ms"]["search, many users"]
    assert 0 < searches["p50 without embedding"] < searches["p50"] <= searches["p95"]
    assert figures["client peak RAM, MB"] > 50


def test_locomo_is_loaded_and_scored(shared, tmp_path):
    def turn(id, text):
        return {"dia_id": id, "speaker": "Ana", "text": text}

    def asked(text, evidence, category=1):
        return {"question": text, "evidence": evidence, "category": category}

    parts = {
        "session_10": [turn("D10:1", "The kiln is hot")],
        "session_2": [turn("D2:1", "We adopted a parrot"), turn("D2:2", "Its cage is green")],
        "session_2_date_time": "noon",
    }
    questions = [
        asked("Which parrot?", ["D2:01; D10:1"]),
        asked("Which volcano?", ["D2:2"]),
        asked("Unanswerable?", ["D2:1"], category=5),
        asked("No such turn?", ["D", "D9:9"]),
    ]
    path = tmp_path / "locomo.json.gz"
    path.write_bytes(gzip.compress(json.dumps([{"conversation": parts, "qa": questions}]).encode()))
    (conversation,) = loading.load(path)
    assert [each.id for each in conversation.turns] == ["D2:1", "D2:2", "D10:1"]
    answers = scoring.ask(conversation, product.stored(shared, conversation))
    scores = scoring.by_split([answers])
    assert scores == dict.fromkeys(("tuning", "all"), scoring.Score(2, 0.5, 0.25, 0.5, 0.5, ANY))
    path.write_bytes(gzip.compress(b"[1]"))
    with pytest.raises(SystemExit, match="is not LoCoMo"):
        loading.load(path)
