"""Each change that an owner can make, written once for every interface."""
