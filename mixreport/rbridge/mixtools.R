# What the worker asks of R. Each function takes numeric vectors and one text, and returns numbers.

# mixtools takes two seconds to load, nearly all for the plotting packages that it imports. The functions used here need
# only R's own, so the installed package is loaded through a folder of links that lists no others.
local({
  home <- find.package("mixtools")
  links <- file.path(tempdir(), "mixtools")
  dir.create(links)
  file.copy(file.path(home, "Meta"), links, recursive = TRUE, copy.mode = FALSE)
  linked <- file.symlink(setdiff(list.files(home, full.names = TRUE), file.path(home, "Meta")), links)
  about <- readRDS(file.path(links, "Meta", "nsInfo.rds"))
  about$imports <- Filter(function(each) each[[1]] %in% c("stats", "utils", "graphics", "grDevices"), about$imports)
  saveRDS(about, file.path(links, "Meta", "nsInfo.rds"))
  suppressPackageStartupMessages(library(mixtools, lib.loc = if (all(linked)) tempdir()))
})

# One run: weight of component 2, means, SDs, log-likelihood, and whether it hit the step cap.
run_once <- function(x, ...) {
  cap <- 1000
  tryCatch({
    capture.output(fit <- suppressWarnings(normalmixEM(x, k = 2, maxit = cap, ...)))
    c(fit$lambda[2], fit$mu, fit$sigma, fit$loglik, length(fit$all.loglik) > cap)
  }, error = function(e) rep(NaN, 7))
}

# `starts` holds five numbers a start. `plan` is the number of mixtools' own starts, and their seed.
fit_all <- function(x, starts, plan, text) {
  given <- apply(matrix(starts, 5), 2, function(s) {
    run_once(x, lambda = c(1 - s[1], s[1]), mu = s[2:3], sigma = s[4:5], maxrestarts = 0)
  })
  set.seed(plan[2])
  as.numeric(c(given, unlist(replicate(plan[1], run_once(x, maxrestarts = 2)))))
}

# `marked` holds the values, then their sides.
optim_all <- function(marked, starts, unused, standard) {
  marked <- matrix(marked, ncol = 2)
  as.numeric(apply(matrix(starts, 5), 2, run_optim, marked[, 1], marked[, 2], standard == "gumbel"))
}

# `table` holds the values, then each term but the intercept. `start` is the second line's weight, both SDs, and both
# lines' coefficients. Each run gives that weight, the SDs and the log-likelihood.
regmix_all <- function(table, start, plan, text) {
  beta <- matrix(start[-(1:3)], ncol = 2)
  table <- matrix(table, ncol = nrow(beta))
  run <- function(...) tryCatch({
    capture.output(fit <- suppressWarnings(regmixEM(table[, 1], table[, -1], k = 2, maxit = 300, ...)))
    c(fit$lambda[2], fit$sigma, fit$loglik)
  }, error = function(e) rep(NaN, 4))
  ours <- run(lambda = c(1 - start[1], start[1]), beta = beta, sigma = start[2:3])
  set.seed(plan[2])
  as.numeric(c(ours, replicate(plan[1], run())))
}

save_fit <- function(x, fit, unused, path) {
  lambda <- c(1 - fit[1], fit[1])
  terms <- sapply(1:2, function(k) log(lambda[k]) + dnorm(x, fit[1 + k], fit[3 + k], log = TRUE))
  top <- pmax(terms[, 1], terms[, 2])
  density <- top + log(rowSums(exp(terms - top)))
  posterior <- exp(terms - density)
  colnames(posterior) <- c("comp.1", "comp.2")
  object <- list(
    x = x, lambda = lambda, mu = fit[2:3], sigma = fit[4:5], loglik = sum(density), posterior = posterior,
    all.loglik = sum(density), restarts = 0, ft = "normalmixEM"
  )
  saveRDS(structure(object, class = "mixEM"), path)
  0
}
