"""From a 500 dpi image to a template, and from two templates to a score. Arrays only."""
