"""Load a folder of networks, checked against its manifest."""
