"""A workspace on disk: objects, the manifest and its migrations, presets and reviews."""
