"""Masking what earlier releases stored."""

from contextlib import closing

import pytest

from forge_memory import Memory
from forge_memory.admin.health.verifying import verify
from forge_memory.admin.masking import mask_stored
from forge_memory.core import masking
from tests.client.helpers import dump
from tests.compatibility.sample import SAMPLES


@pytest.mark.parametrize("stored", [SAMPLES / "0002", SAMPLES / "0006"], indirect=True, ids=["0002", "0006"])
def test_a_word_goes_from_every_table(stored, skill, postgres_url, monkeypatch):
    stored.load(skill)
    monkeypatch.setattr(masking, "_added", [])
    masking.add_masker("(?i)systemctl|rocky")
    with closing(Memory(skill)) as memory:
        assert mask_stored(memory._skill).rows["journal"] > 0
        assert verify(memory._skill, graph=False).damage == []
    tables = dump(postgres_url, skill).items()
    assert {name for name, rows in tables if "systemctl" in str(rows)} == set()
