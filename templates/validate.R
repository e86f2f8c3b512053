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
disparity <- function(g, gumbel = FALSE) {
  if (!all(is.finite(g)) || any(g[3:4] <= 0)) return(NA)
  g <- c(0, g[2] - g[1], g[3:4]) / g[3]
  ends <- sort(unique(signif(g[1:2] + outer(g[3:4], c(-40, -20, -9:9)), 10)))
  density <- function(z) if (gumbel) exp(z - exp(z)) else dnorm(z)
  shared <- function(x) pmin(density((x - g[1]) / g[3]) / g[3], density((x - g[2]) / g[4]) / g[4])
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
check_stratum <- function(p, s, x, sides) {
  fit <- on_axis(p, if (is.null(p[["anchored"]])) p$em else p$anchored)
  own <- subjects_where(s[["rows"]]) & !is.na(x) & !(if (length(control_rows)) rows_where(control_rows) else FALSE)
  loglik <- function(share) mixture_loglik(c(share, fit[-1]), x[own], sides[own], p$family == "weibull")
  check(paste("share,", encodeString(s$name)), s$share, optimize(loglik, 0:1, maximum = TRUE, tol = 1e-7)$maximum, 1e-3)
}

{% include "r/data.R" %}
# ---- The checks ----
# The model's coefficients and SD, by lm or, with limits, by survreg.
regress <- function(terms, x, sides, dist = "gaussian") {
  if (all(sides == 0) && dist == "gaussian") return(with(list(fit = lm(x ~ terms - 1)), c(coef(fit), summary(fit)$sigma)))
  limits <- survival::Surv(ifelse(sides < 0, NA, x), ifelse(sides > 0, NA, x), type = "interval2")
  fit <- survival::survreg(limits ~ terms - 1, dist = dist, control = list(maxiter = 200, rel.tolerance = 1e-11))
  c(coef(fit), fit$scale)
}
check_adjustment <- function(p, judged, usual) {
  adjustment <- p$score$adjustment
  base <- plain_score(p, p$score$base, judged)
  terms <- terms_of(p, adjustment)
  usual <- usual & !is.na(base$x) & complete.cases(terms)
  x <- on_scale(base$x[usual], adjustment)
  terms <- terms[usual, , drop = FALSE]
  ours <- c(adjustment$coefficients, adjustment$sd)
  second <- p$score[["second"]]
  if (qr(terms)$rank < ncol(terms)) return(skip("the coefficients, as the covariates repeat each other"))
  if (is.null(second)) {
    theirs <- regress(terms, x, base$sides[usual])
  } else {
    if (any(base$sides[usual] != 0)) return(skip("the mixture of regressions, as regmixEM takes no limits"))
    capture.output(fit <- regmixEM(x, terms[, -1], c(1 - second$weight, second$weight), cbind(adjustment$coefficients, second$coefficients), c(adjustment$sd, second$sd)))
    theirs <- c(fit$beta[, 1], fit$sigma[1])
  }
  check(c(paste("coefficient", seq_len(ncol(terms))), "SD about them"), ours, theirs, 0.002 * adjustment$sd / c(sqrt(colMeans(terms^2)), 1))
}
# The area under the ROC curve, with DeLong's interval on the logit scale. A learned score is not turned, and its
# interval is wider.
check_auc <- function(p, values, controls, cases) {
  x <- values$x
  for (side in c(-1, 1)) {
    limits <- x[(controls | cases) & values$sides == side]
    if (any(side * x[controls | cases] > min(side * limits, Inf))) return(skip("AUC, as values lie beyond the limits of others"))
  }
  ranks <- rank(c(x[cases], x[controls]))
  of_cases <- (head(ranks, sum(cases)) - rank(x[cases])) / sum(controls)
  of_controls <- (tail(ranks, sum(controls)) - rank(x[controls])) / sum(cases)
  area <- mean(of_cases)
  error <- sqrt(var(of_cases) / sum(cases) + var(of_controls) / sum(controls))
  if (is.null(p[["widening"]])) area <- max(area, 1 - area) else error <- error * p$widening
  reach <- 1 - 0.025^(1 / min(sum(cases), sum(controls)))
  ends <- if (area %in% 0:1) pmin(pmax(area + c(-reach, reach), 0), 1) else plogis(qlogis(area) + c(-1.96, 1.96) * error / (area * (1 - area)))
  check(c("AUC", "AUC, low", "AUC, high"), p$auc, c(area, ends), 1e-8)
}
check_rates <- function(name, rates, called, controls, cases) {
  check(paste(name, c("sens.", "spec.")), rates, c(mean(called[cases]), mean(!called[controls])), 1e-9)
}
# The pilot's cut-offs are where its stored curve passes zero.
check_pilot <- function(pilot, x, controls, cases) {
  height <- approxfun(pilot$knots, pilot$log_ratios, rule = 2)
  for (at in seq_along(pilot[["cutoffs"]])) {
    between <- pilot$knots[which(diff(pilot$log_ratios > 0) != 0)[at] + 0:1]
    check("pilot cut-off", pilot$cutoffs[at], uniroot(height, between, tol = 1e-10 * diff(between))$root, 1e-7 * diff(between))
  }
  check_rates("pilot", pilot$rates, height(x) > 0, controls, cases)
}
# The blind rule's cut-offs are where its fit makes both components equally likely.
check_rule <- function(p, values, controls, cases) {
  rule <- p$rule
  fit <- on_axis(p, rule$fit)
  axis <- if (p$family == "normal") identity else log
  term <- function(x, share) mixture_loglik(c(share, fit[-1]), c(x, x), c(0, 0), p$family == "weibull") / 2
  lead <- function(x) qlogis(fit[1]) + term(axis(x), 1) - term(axis(x), 0)
  for (at in seq_along(rule$cutoffs)) {
    around <- rule$cutoffs[at] + c(-1, 1) * rule$within[at]
    check("blind cut-off", rule$cutoffs[at], tryCatch(uniroot(lead, around, tol = 1e-6 * diff(around))$root, error = function(e) NA), rule$within[at])
  }
  if (is.null(p[["rates"]])) return()
  passed <- findInterval(values$x, rule$cutoffs, left.open = TRUE)
  open <- (controls | cases) & (values$sides < 0 & passed > 0 | values$sides > 0 & passed < length(rule$cutoffs))
  if (any(open)) return(skip("the blind rule's rates, as a cut-off lies beyond a limit"))
  check_rates("blind", p$rates, (passed %% 2 == 1) != rule$lowest, controls, cases)
}
# Each group's location and scale: its mean and SD, or by maximum likelihood.
fit_groups <- function(x, sides, controls, cases, gumbel = FALSE) {
  if (!gumbel && all(sides[controls | cases] == 0)) return(summarise(x[controls], x[cases]))
  fits <- sapply(list(controls, cases), function(own) {
    fit <- regress(matrix(1, sum(own)), x[own], sides[own], if (gumbel) "extreme" else "gaussian")
    fit * c(1, if (!gumbel && all(sides[own] == 0)) sqrt(1 - 1 / sum(own)) else 1)
  })
  c(t(fits))
}
check_marker <- function(p) {
  if (!is.null(p[["skip"]])) return(skip(p$skip))
  used <- subjects_where(p[["rows"]])
  controls <- used & if (length(control_rows)) rows_where(control_rows) else FALSE
  cases <- used & if (labelled) rows_where(case_rows) else FALSE
  if (labelled) used <- controls | cases
  if (p$score$kind == "adjusted") check_adjustment(p, used, if (length(control_rows)) controls else used)
  # As in the report: strays are left out, a pile at a limit is censored, and for logs a zero is the lowest positive value.
  values <- unseen_score(p, used, controls, cases)
  recorded <- mend(values, used, c(p$strays, 0, 0))
  values <- mend(values, used, c(p$strays, p$piled))
  x <- values$x
  sides <- values$sides
  used <- used & !is.na(x)
  if (p$family != "normal") x <- log(ifelse(x > 0, x, min(x[used & x > 0])))
  if (labelled) {
    controls <- used & controls
    cases <- used & cases
    check(c("n controls", "n cases"), p[["n"]], c(sum(controls), sum(cases)), 0)
    gumbel <- p$family == "weibull"
    exact <- !gumbel && all(sides[used] == 0)
    if (!is.null(p[["di_raw"]])) check("DI, raw", p$di_raw, disparity(fit_groups(recorded$x, recorded$sides, controls, cases)), if (exact) 1e-6 else 1e-4)
    groups <- fit_groups(x, sides, controls, cases, gumbel)
    ours <- on_axis(p, c(NA, p$groups))[-1]
    check(c("mean controls", "mean cases", "SD controls", "SD cases"), ours, groups, (if (exact) 1e-8 else 1e-4) * groups[3:4] + 1e-13 * abs(groups))
    check("DI", p[["di"]], disparity(groups, gumbel), if (exact) 1e-6 else 1e-4)
    check_auc(p, recorded, controls, cases)
    if (!is.null(p[["pilot"]])) check_pilot(p$pilot, recorded$x, controls, cases)
  } else {
    panel <- used & controls
    used <- used & !panel
    check("n", p[["n"]], sum(used), 0)
    if (!is.null(p[["anchored"]])) check_anchored(p, x[used | panel], sides[used | panel], panel[used | panel])
    for (s in p[["strata"]]) check_stratum(p, s, x, sides)
  }
  if (!is.null(p[["rule"]])) check_rule(p, list(x = if (p$family == "normal") x else ifelse(values$x > 0, values$x, exp(x)), sides = sides), controls, cases)
  if (is.null(p[["em"]])) skip("EM, for which the report has no estimate") else check_em(p, x[used], sides[used])
}
{% include "r/run.R" %}
