"""Readers on USB."""
