"""Workspaces: saving, opening and building them, and what pages and commands ask of one."""
