"""The display and the owner's view: parse a request, call `admin`, render the result."""
