"""Screen a capture: its score, its skin, what to do about it, and what an earlier touch left."""
