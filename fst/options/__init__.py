"""The options of `test`, `summarize` and `meta`, each stated once for the command line and for Python.

Nothing here may import numpy or pandas, since `fst --help` loads it.
"""
