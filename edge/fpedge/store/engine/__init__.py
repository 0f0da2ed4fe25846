"""Named, sealed entries in two SQLite files. It knows nothing of what they hold."""
