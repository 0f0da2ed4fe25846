"""What tests stand in for hardware, brokers, people and the first release."""
