# Recomputes this report's numbers in R. It needs only R, mixtools and the data.
# Usage: Rscript validate.R DATA        Exit status: 0 if every check passes, 1 if not, 2 for bad usage.
suppressPackageStartupMessages(library(mixtools))

# ---- What the report says ----
labelled <- {{ doc.labelled | r_literal }}
case_rows <- {{ (case or []) | r_literal }}
control_rows <- {{ (control or []) | r_literal }}
seed <- {{ seed | r_literal }}
# groups: the controls' and cases' means, then their SDs. em: the weight of component 2, its means and SDs.
assessments <- list(
{% for each in assessments %}
  {{ each | r_literal }}{{ "" if loop.last else "," }}
{% endfor %}
)

# ---- Helpers ----
{% include "r/helpers.R" %}
summarise <- function(controls, cases) c(mean(controls), mean(cases), sd(controls), sd(cases))
# 1 minus the shared area, integrated in pieces so that no narrow curve is stepped over.
disparity <- function(g) {
  if (!all(is.finite(g)) || any(g[3:4] <= 0)) return(NA)
  g <- c(0, g[2] - g[1], g[3:4]) / g[3]
  ends <- sort(unique(signif(g[1:2] + outer(g[3:4], -9:9), 10)))
  shared <- function(x) pmin(dnorm(x, g[1], g[3]), dnorm(x, g[2], g[4]))
  1 - sum(mapply(function(a, b) integrate(shared, a, b, rel.tol = 1e-9, stop.on.error = FALSE)$value, head(ends, -1), ends[-1]))
}
run_em <- function(x, ...) tryCatch({
  capture.output(fit <- suppressWarnings(normalmixEM(x, k = 2, ...)))
  c(fit$lambda[2], fit$mu, fit$sigma, fit$loglik)
}, error = function(e) rep(NA, 6))
{% include "likelihood.R" %}
is_spike <- function(fit, n) {
  ratio <- min(fit[4:5]) / max(fit[4:5])
  held <- n * if (fit[5] < fit[4]) fit[1] else 1 - fit[1]
  is.na(ratio) || ratio < {{ doc.thresholds.spike_ratio }} || (ratio < {{ doc.thresholds.narrow_ratio }} && held < max({{ doc.thresholds.fewest_in_group }}, min({{ doc.thresholds.smallest_share }} * n, {{ doc.thresholds.always_enough }})))
}

check_em <- function(p, x, sides) {
  gumbel <- p$family == "weibull"
  by_mixtools <- !gumbel && all(sides == 0)
  em <- on_axis(p, p$em)
  # mixtools compares SDs with an absolute 1e-8, so it gets standardised values.
  centre <- mean(x)
  unit <- sqrt(mean((x - centre)^2))
  z <- (sort(x) - centre) / unit
  sides <- sides[order(x)]
  shift <- -sum(sides == 0) * log(unit) - if (p$family == "normal") 0 else sum(sort(x)[sides == 0])
  start <- c(em[1], (em[2:3] - centre) / unit, em[4:5] / unit)
  check("loglik there", p$loglik, mixture_loglik(start, z, sides, gumbel) + shift, 1e-6 * max(1, length(x) / 1000))
  fit <- if (by_mixtools) {
    run_em(z, lambda = c(1 - start[1], start[1]), mu = start[2:3], sigma = start[4:5], maxrestarts = 0, maxit = 200)
  } else {
    run_optim(start, z, sides, gumbel)
  }
  check(
    paste("EM", c("weight", "mean 1", "mean 2", "SD 1", "SD 2", "loglik")), c(em, p$loglik),
    c(fit[1], centre + unit * fit[2:3], unit * fit[4:5], fit[6] + shift), 0.001 * c(0.5, em[4:5], em[4:5], 10)
  )
  if (!by_mixtools) return(skip("other optima, as mixtools cannot fit this"))
  if (length(x) > 5000) return(skip("R's own starts, which are slow beyond 5,000 values"))
  set.seed(seed)
  own <- Filter(function(fit) !anyNA(fit) && !is_spike(fit, length(x)), replicate(4, run_em(z, maxrestarts = 2), simplify = FALSE))
  if (!length(own)) return(skip("R's own starts, which all failed or gave spikes"))
  best <- max(sapply(own, `[`, 6)) + shift
  record(best <= p$loglik + 0.01, sprintf("%-16s report %-16.9g R %.9g (the best of R's own starts must be no higher)", "other optima", p$loglik, best))
}

on_axis <- function(p, fit) if (p$family == "weibull") c(fit[1], log(fit[2:3]), 1 / fit[4:5]) else fit
check_anchored <- function(p, x, sides, panel) {
  ours <- on_axis(p, p$anchored)
  fit <- run_optim(ours, x, sides, p$family == "weibull", panel)
  check(paste("anchored", c("share", "mean 1", "mean 2", "SD 1", "SD 2")), ours, fit[1:5], 0.002 * c(0.5, ours[4:5], ours[4:5]))
}
check_stratum <- function(p, s, x, sides, used) {
  fit <- on_axis(p, if (is.null(p[["anchored"]])) p$em else p$anchored)
  own <- used & rows_where(s[["rows"]])
  loglik <- function(share) mixture_loglik(c(share, fit[-1]), x[own], sides[own], p$family == "weibull")
  check(paste("share,", encodeString(s$name)), s$share, optimize(loglik, 0:1, maximum = TRUE, tol = 1e-7)$maximum, 1e-3)
}

{% include "r/data.R" %}
# ---- The checks ----
# The range of values that is left without the `outer` lowest and highest distinct ones.
inner <- function(x, outer) {
  distinct <- sort(unique(x))
  c(distinct[1 + outer[1]], distinct[length(distinct) - outer[2]])
}
check_marker <- function(p) {
  if (!is.null(p[["skip"]])) return(skip(p$skip))
  raw <- number(p$column)
  used <- rows_where(p[["rows"]]) & !is.na(raw)
  if (labelled) used <- used & (rows_where(control_rows) | rows_where(case_rows))
  # As in the report: strays are left out, a pile at a limit is censored, and for logs a zero is the lowest positive value.
  kept <- inner(raw[used], p$strays)
  used <- used & raw >= kept[1] & raw <= kept[2]
  limits <- inner(raw[used], p$piled)
  sides <- (raw > limits[2]) - (raw < limits[1])
  x <- pmin(pmax(raw, limits[1]), limits[2])
  if (p$family != "normal") x <- log(pmax(x, min(x[used & x > 0])))
  if (labelled) {
    controls <- used & rows_where(control_rows)
    cases <- used & rows_where(case_rows)
    check(c("n controls", "n cases"), p[["n"]], c(sum(controls), sum(cases)), 0)
    check("DI, raw", p$di_raw, disparity(summarise(raw[controls], raw[cases])), 1e-6)
    if (p$family == "weibull" || any(p$piled > 0)) {
      skip("the groups' estimates, which are by maximum likelihood")
    } else {
      groups <- summarise(x[controls], x[cases])
      check(c("mean controls", "mean cases", "SD controls", "SD cases"), p$groups, groups, 1e-8 * groups[3:4] + 1e-13 * abs(groups))
      check("DI", p[["di"]], disparity(groups), 1e-6)
    }
  } else {
    panel <- used & if (length(control_rows)) rows_where(control_rows) else FALSE
    used <- used & !panel
    check("n", p[["n"]], sum(used), 0)
    if (!is.null(p[["anchored"]])) check_anchored(p, x[used | panel], sides[used | panel], panel[used | panel])
    for (s in p[["strata"]]) check_stratum(p, s, x, sides, used)
  }
  if (is.null(p[["em"]])) skip("EM, for which the report has no estimate") else check_em(p, x[used], sides[used])
}
{% include "r/run.R" %}
