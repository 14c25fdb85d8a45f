"""An open workspace and its models."""
