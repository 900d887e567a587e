"""The rules that read an English statement."""
