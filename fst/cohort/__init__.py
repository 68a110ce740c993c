"""From what the files say to what a run tests: sets, masks, genes, scores and ploidy."""
