"""The desktop side: train, quantise, export and calibrate the networks."""
