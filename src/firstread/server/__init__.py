"""The HTTP servers: `app` implements TypeSafe's System One API, and `review` the review page."""
