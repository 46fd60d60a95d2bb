"""Fitting the arrays that the voice engines ship with."""
