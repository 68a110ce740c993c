"""MACIE (Li et al. 2022): latent functional classes behind correlated annotations."""
