"""Filters, the rank function and the figures made from ranks."""
