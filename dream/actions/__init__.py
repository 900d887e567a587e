"""Read what an agent ran, in any language, as operations that can be compared."""
