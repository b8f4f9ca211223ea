"""The pages in `static/`, and their serving. They use only the public API."""
