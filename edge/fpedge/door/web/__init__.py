"""The page: a display for the door, and the owner's view."""
