"""The files that hold functional scores."""
