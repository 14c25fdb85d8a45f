"""Making a workspace: the plan, its stages, background jobs and imported models.

The folder is not called `build`, which would hide the function `kgcore.build`.
"""
