"""May this person pass this door, now? Nothing here reads a store or a clock."""
