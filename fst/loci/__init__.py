"""Fine-mapping with functional scores: a GWAS's loci, and their significant variants by class."""
