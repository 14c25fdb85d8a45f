"""A ten-minute lesson on the demo graph."""

from pages.sections.learn import steps
from pages.widgets.text import say

step = steps.picker()
say(step.idea, "lead")
step.show()
say(f"Ask the class: {step.ask}", "info")
say(steps.ABOUT, "quiet")
