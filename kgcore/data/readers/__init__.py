"""One reader for each kind of file. They append what they changed or left unused to a list of notes."""
