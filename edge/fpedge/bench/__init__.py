"""Latency and memory on this device, beside nbis-py where that is installed."""
