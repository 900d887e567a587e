"""The models that embed and rerank text."""
