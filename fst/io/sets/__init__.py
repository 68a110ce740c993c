"""The files that define variant sets."""
