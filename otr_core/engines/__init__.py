"""Numerical routines: arrays in, plain arrays out."""
