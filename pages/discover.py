"""The facts that the graph most likely lacks, to accept or reject."""

from pages.sections.discover import search, suggestions
from pages.widgets.frame import heading

session = heading("Discover", "The most likely facts that are in no split of the graph.")
scope = search.toolbar(session)
found = search.search(session, scope)
suggestions.suggestion_list(session, found)
