"""Figures and the HTML page. They need only a run's tables, so nothing here imports `fst.scanning`."""
