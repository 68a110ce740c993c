"""The score and covariance files of RAREMETALWORKER and rvtests. docs/raremetal.md has the rules."""
