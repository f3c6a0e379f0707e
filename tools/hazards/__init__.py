"""Differential testing with generated C and C++ of the kinds that Csmith does not write."""
