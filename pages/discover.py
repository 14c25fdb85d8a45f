"""The facts that the graph most likely lacks, to accept or reject."""

from pages.sections.data.updating import update_status
from pages.sections.discover import decisions, search, suggestions
from pages.widgets.frame import heading

session = heading("Discover", "The most likely facts that are in no split of the graph.")
update_status(session)
scope = search.toolbar(session)
reviews = decisions.read(session)
found = search.search(session, scope, decisions.decided(reviews, "rejected"))
suggestions.review_desk(session, found, reviews)
