"""Enrolling and verifying, each written once for every interface."""
