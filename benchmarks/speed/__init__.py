"""The product beside its peers, in one run: see docs/evidence/speed.md."""
