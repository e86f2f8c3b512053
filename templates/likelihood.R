# For what mixtools cannot fit: censored values and Weibull components. A fit is the weight of component 2, two
# locations and two scales. `sides` is -1 or 1 where a value is only a limit. With `gumbel`, the values are logs.
# Those in the `panel` are known to be of component 1.
mixture_loglik <- function(fit, x, sides, gumbel, panel = FALSE) {
  terms <- sapply(1:2, function(k) {
    z <- (x - fit[1 + k]) / fit[3 + k]
    density <- (if (gumbel) z - exp(z) else dnorm(z, log = TRUE)) - log(fit[3 + k])
    below <- if (gumbel) pexp(exp(z), log.p = TRUE) else pnorm(z, log.p = TRUE)
    above <- if (gumbel) -exp(z) else pnorm(-z, log.p = TRUE)
    ifelse(sides < 0, below, ifelse(sides > 0, above, density)) + log(ifelse(panel, k == 1, c(1 - fit[1], fit[1])[k]))
  })
  top <- pmax(terms[, 1], terms[, 2])
  sum(top + log(rowSums(exp(terms - top))))
}

# The fit that optim reaches from `start`, its log-likelihood, and whether it hit the step cap.
run_optim <- function(start, x, sides, gumbel, panel = FALSE) tryCatch({
  as_fit <- function(p) c(plogis(p[1]), p[2:3], exp(p[4:5]))
  found <- optim(
    c(qlogis(start[1]), start[2:3], log(start[4:5])), function(p) mixture_loglik(as_fit(p), x, sides, gumbel, panel),
    method = "BFGS", control = list(fnscale = -length(x), reltol = 1e-12, maxit = 200, ndeps = rep(1e-5, 5), parscale = c(1, start[4:5], 1, 1))
  )
  c(as_fit(found$par), found$value, found$convergence != 0)
}, error = function(e) rep(NaN, 7))
