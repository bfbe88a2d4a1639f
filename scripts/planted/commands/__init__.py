"""One module for each kind of tool, with its slow commands."""
