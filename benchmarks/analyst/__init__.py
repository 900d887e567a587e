"""Does the analyst answer what was asked? See docs/evidence/analyst.md."""
