"""Graphs, and the ways to get one."""
