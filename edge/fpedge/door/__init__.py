"""The door: its gate, service, lock, page and MQTT."""
