"""From captures to enrolled records, and from a capture to the finger that it shows."""
