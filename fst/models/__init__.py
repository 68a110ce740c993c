"""Null models, and the scores of genotypes under them."""
