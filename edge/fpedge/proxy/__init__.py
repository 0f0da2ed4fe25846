"""The hybrid fingerprint orientation map (HFOM): a picture that stands in for a finger."""
