"""Drivers move bytes between an exchange, the host and the caller. They decide nothing about a turn."""
