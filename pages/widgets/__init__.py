"""Parts that several pages use, and the browser's code."""
