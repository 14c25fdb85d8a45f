"""`python -m kgcore`, which is also how torchrun starts a build."""

from kgcore.cli import main

main()
