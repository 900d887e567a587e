"""Benchmarks on real trajectories and reflections."""
