"""What the app, a report and a notebook all show, with the browser's code for it in `web/`."""
