# Prints GMMAT's variance components and SMMAT's p-values for the cohort that families.py wrote.
suppressMessages(library(GMMAT))
read <- function(name) unname(as.matrix(read.table(file.path(commandArgs(TRUE)[1], name))))
cohort <- setNames(data.frame(read("cohort")), c("linear", "logistic", "x1", "x2"))
cohort$id <- seq_len(nrow(cohort))
g <- read("genotypes")
kinship <- read("kinship")
dimnames(kinship) <- list(cohort$id, cohort$id)
groups <- tempfile()
write.table(data.frame(read("sets"), 1, seq_len(ncol(g)), "A", "G", 1), groups,
            sep = "\t", quote = FALSE, row.names = FALSE, col.names = FALSE)

# SMMAT reads only GDS files. These stand in for their readers, and serve the matrix.
chosen <- seq_len(ncol(g))
readers <- list(
  seqOpen = function(...) NULL, seqClose = function(...) NULL, detectCores = function(...) 1,
  seqSetFilter = function(gds, variant.id = chosen, ...) chosen <<- variant.id,
  altDosage = function(...) g[, chosen, drop = FALSE],
  seqGetData = function(gds, name) switch(name, sample.id = cohort$id, chromosome = rep("1", ncol(g)),
                                          allele = rep("A,G", ncol(g)), seq_len(ncol(g)))
)
environment(SMMAT) <- list2env(list(`::` = function(package, name) readers[[deparse(substitute(name))]]),
                               parent = asNamespace("GMMAT"))

rows <- lapply(c("linear", "logistic"), function(family) {
  null <- glmmkin(reformulate(c("x1", "x2"), family), cohort, kinship, id = "id",
                  family = if (family == "linear") gaussian() else binomial(), tol = 1e-7)
  p <- SMMAT(null, "matrix.gds", groups, tests = "O", use.minor.allele = TRUE)
  data.frame(family, set = p$group, signif(data.frame(
    residual = null$theta[[1]], genetic = null$theta[[2]], burden = p$B.pval, skat = p$S.pval, skato = p$O.pval), 7))
})
write.table(do.call(rbind, rows), sep = "\t", quote = FALSE, row.names = FALSE)
