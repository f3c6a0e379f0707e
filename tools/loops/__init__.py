"""Differential testing of the vectorizers and the passes on nests, with generated loops."""
