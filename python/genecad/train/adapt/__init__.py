"""Fits a model to one genome, by training it on its own confident genes."""
