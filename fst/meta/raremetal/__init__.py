"""RAREMETALWORKER's and rvtests' files as studies: what their figures imply."""
