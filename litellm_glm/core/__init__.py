"""Every decision about a request and its reply. It has no I/O and imports no framework."""
