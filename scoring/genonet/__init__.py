"""GenoNet (He et al. 2018): scores by tissue, from a few labels and an unsupervised prior."""
