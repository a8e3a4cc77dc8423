"""Ranking experiments, commits and branches by their stored out-of-fold predictions."""
