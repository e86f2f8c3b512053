# Fits each line of a file with one R peer at its defaults, after a warm-up.
# Usage: Rscript peers.R PEER IN OUT. Each line out: weight, two means, two SDs, log-likelihood, seconds.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(if (arguments[1] == "mclust") "mclust" else "mixtools", character.only = TRUE))
peers <- list(
  mixtools = function(x) with(normalmixEM(x, k = 2), c(lambda[2], mu, sigma, loglik)),
  mclust = function(x) {
    fit <- Mclust(x, G = 2, modelNames = "V", verbose = FALSE)
    with(fit$parameters, c(pro[2], mean, sqrt(variance$sigmasq), fit$loglik))
  },
  # Scales and shapes stand in for means and SDs.
  weibull = function(x) with(weibullRMM_SEM(x, k = 2, verb = FALSE), c(lambda[2], scale, shape, tail(loglik, 1)))
)
fit <- function(x) {
  started <- Sys.time()
  numbers <- tryCatch(suppressWarnings(peers[[arguments[1]]](x)), error = function(e) rep(NA, 6))
  c(numbers, as.numeric(Sys.time() - started, units = "secs"))
}
sets <- lapply(strsplit(readLines(arguments[2]), " "), as.numeric)
set.seed(1)
sink(nullfile())
for (round in 1:2) fit(head(sets[[1]], 500))
write.table(t(sapply(sets, fit)), arguments[3], row.names = FALSE, col.names = FALSE, na = "nan")
