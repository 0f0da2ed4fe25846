"""The running door: its readers, decisions, outputs, log and MQTT."""
