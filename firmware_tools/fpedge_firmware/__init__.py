"""Inspect, configure and test readers. Nothing here flashes firmware: no maker documents it."""
