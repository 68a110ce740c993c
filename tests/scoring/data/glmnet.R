# python -m tests.scoring.cases | Rscript tests/scoring/data/glmnet.R > tests/scoring/data/glmnet.txt
table <- read.csv(file("stdin"))
x <- as.matrix(table[names(table) != "label"])
lambda <- sd(table$label) * sqrt(2 * log(ncol(x)) / nrow(x))
fit <- glmnet::glmnet(x, table$label, "binomial", alpha = 0.5, lambda = lambda, control = list(thresh = 1e-16))
cat("# The intercept and coefficients from glmnet", format(packageVersion("glmnet")), "\n")
cat(sprintf("%.9g", as.vector(coef(fit))), "\n")
