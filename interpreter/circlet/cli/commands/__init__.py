"""One module for each command, named like it, with a click command called `command`."""
