"""Making, aligning and adding the summaries of studies."""
