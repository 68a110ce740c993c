# Prints MetaSKAT's p-values for the consortia that meta_cases.py wrote to the given folder.
suppressMessages(library(MetaSKAT))
folder <- commandArgs(TRUE)[1]
rows <- list()
for (case in seq_along(list.files(folder, "studies$")) - 1) {
  people <- as.matrix(read.table(file.path(folder, paste0(case, ".studies"))))
  null <- Meta_Null_Model(split(people[, 2], people[, 1]), lapply(split(people[, 3], people[, 1]), as.matrix),
                          n.cohort = 3, out_type = "C")
  width <- (ncol(people) - 3) / 4
  for (set in 0:3) for (effects in c("common", "study", "groups")) {
    p <- function(...) {
      MetaSKAT_wZ(people[, 3 + set * width + seq_len(width)], null, is.separate = effects != "common",
                  Group_Idx = if (effects == "groups") c(1, 2, 1), ...)$p.value
    }
    rows[[length(rows) + 1]] <- data.frame(
      case, set, effects, burden = signif(p(r.corr = 1), 10), skat = signif(p(), 10),
      skato = signif(p(method = "optimal"), 10))
  }
}
write.table(do.call(rbind, rows), sep = "\t", quote = FALSE, row.names = FALSE)
