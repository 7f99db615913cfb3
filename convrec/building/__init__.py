"""Making a bot folder from a catalog file, and opening one."""
