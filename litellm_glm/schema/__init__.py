"""JSON text and JSON Schemas."""
