# Ratios, adjusted values and combinations, from the data and their stored recipes.
input <- function(p, name, judged, piles = TRUE) {
  marker <- Filter(function(each) each$name == name, p$markers)[[1]]
  mend(read_marker(marker), judged, if (is.null(marker[["mends"]])) 0 else marker$mends * c(1, 1, piles, piles))
}
plain_score <- function(p, score, judged) {
  if (score$kind != "ratio") return(input(p, score$marker, judged))
  over <- input(p, score$over, judged)
  under <- input(p, score$under, judged)
  pull <- -under$sides * sign(over$x)
  list(x = ifelse(under$x > 0 & over$sides * pull >= 0, over$x / under$x, NA), sides = sign(over$sides + ifelse(is.na(pull), 0, pull)))
}
# A column for each covariate: its number, or its level counted from 0. NA beyond the pilot.
coded <- function(p) {
  vapply(p[["covariates"]], function(each) {
    if (!is.null(each[["levels"]])) return(match(sub("^'(?=[-=+@])", "", data[[each$column]], perl = TRUE), each$levels) - 1)
    x <- number(each$column)
    ifelse(abs(x - mean(each$everyone)) <= 0.6 * diff(each$everyone), x, NA)
  }, numeric(nrow(data)))
}
# A restricted cubic spline's terms beyond the straight line.
bends <- function(x, knots) {
  k <- length(knots)
  cube <- function(at) pmax(x - knots[at], 0)^3 / (knots[k] - knots[1])^2
  lapply(seq_len(max(k - 2, 0)), function(at) {
    reach <- (knots[k] - knots[at]) / (knots[k] - knots[k - 1])
    cube(at) - reach * cube(k - 1) + (reach - 1) * cube(k)
  })
}
terms_of <- function(p, adjustment) {
  codes <- coded(p)
  blocks <- lapply(seq_len(ncol(codes)), function(j) {
    each <- p$covariates[[j]]
    if (!is.null(each[["levels"]])) return(1 * outer(codes[, j], seq_along(each$levels)[-1] - 1, "=="))
    do.call(cbind, c(list(codes[, j] - each$centre), bends(codes[, j], adjustment$knots[[j]])))
  })
  products <- lapply(adjustment[["crossed"]], function(pair) {
    do.call(cbind, lapply(asplit(blocks[[pair[1] + 1]], 2), function(term) c(term) * blocks[[pair[2] + 1]]))
  })
  do.call(cbind, c(list(1 + 0 * rowSums(codes)), blocks, products))
}
on_scale <- function(x, adjustment) if (is.null(adjustment[["floor"]])) x else log(ifelse(x <= 0, adjustment$floor, x))
adjusted <- function(p, adjustment, values) {
  list(x = c(on_scale(values$x, adjustment) - terms_of(p, adjustment) %*% adjustment$coefficients) / adjustment$sd, sides = values$sides)
}
combined <- function(p, terms, judged) {
  total <- lacking <- rep(if (length(terms)) 0 else NA, nrow(data))
  for (term in terms) {
    values <- input(p, term$marker, judged, piles = !is.null(term[["adjustment"]]))
    if (!is.null(term[["adjustment"]])) {
      values <- adjusted(p, term$adjustment, values)
      z <- values$sides * values$x
      values$x <- ifelse(values$sides == 0, values$x, values$sides * exp(dnorm(z, log = TRUE) - pnorm(-z, log.p = TRUE)))
    }
    held <- pmin(pmax(values$x, term$low), term$high)
    part <- term$weight * ((if (term$logged) log(held) else held) - term$centre)
    total <- total + ifelse(is.na(part), 0, part)
    lacking <- lacking + is.na(part) * if (term$required) 1 else term$share
  }
  list(x = ifelse(lacking < 0.5, total, NA), sides = rep(0, nrow(data)))
}
# Each subject's visits that count: their rows, times and values as measured.
series_of <- function(p) {
  ids <- data[[visits$id]]
  times <- visit_times()
  if (p$score$dated) times <- (times - ave(times, ids, FUN = function(own) min(c(own, Inf), na.rm = TRUE))) / 365.25
  own <- rows_where(p[["rows"]])
  values <- plain_score(p, p$score$base, if (exists("everyone")) rows_where(everyone) else own & (rows_where(case_rows) | rows_where(control_rows)))
  rows <- which(own & !is.na(values$x + times + rowSums(coded(p))))
  list(rows = split(rows, factor(ids[rows], unique(ids))), times = times, values = values)
}
# For the subjects whom these `rows` stand for, the log ratio of their series' likelihoods under two mixed models.
trajectory <- function(p, curves, series, rows) {
  x <- if (is.null(curves[["adjustment"]])) on_scale(series$values$x, curves) else adjusted(p, curves$adjustment, series$values)$x
  loglik <- function(model, own) {
    random <- cbind(1, series$times[own] - model$origin)
    means <- do.call(cbind, c(list(random), bends(series$times[own], model[["knots"]]))) %*% model$coefficients
    root <- chol(random %*% matrix(model$covariance[c(1, 2, 2, 3)], 2) %*% t(random) + diag(model$noise^2, length(own)))
    sum(dnorm(backsolve(root, x[own] - means, transpose = TRUE), log = TRUE)) - sum(log(diag(root)))
  }
  ratios <- vapply(series$rows[data[[visits$id]][rows]], function(own) {
    own <- own[series$times[own] >= p$score$span[1] & series$times[own] <= p$score$span[2]]
    if (length(own)) loglik(curves$models[[2]], own) - loglik(curves$models[[1]], own) else NA_real_
  }, 0)
  if (!is.null(curves[["power"]])) {
    power <- ifelse(ratios < 0, 2 - curves$power, curves$power)
    ratios <- sign(ratios) * ifelse(power == 0, log1p(abs(ratios)), ((1 + abs(ratios))^power - 1) / power)
  }
  list(x = replace(rep(NA, nrow(data)), rows, ratios), sides = rep(0, nrow(data)))
}
# The score by the recipe that is handed on.
score_of <- function(p, judged) {
  switch(p$score$kind,
    adjusted = adjusted(p, p$score$adjustment, plain_score(p, p$score$base, judged)),
    combined = combined(p, p$score$terms, judged),
    trajectory = trajectory(p, p$score$curves, series_of(p), which(subjects_where(p[["rows"]]))),
    plain_score(p, p$score, judged)
  )
}
# The same, but each subject who was learned from has the value by the recipe of their own fold.
unseen_score <- function(p, judged, controls, cases) {
  values <- score_of(p, judged)
  folds <- p$score[["folds"]]
  if (is.null(folds)) return(values)
  if (p$score$kind == "adjusted") {
    base <- plain_score(p, p$score$base, judged)
    rows <- which(controls & !is.na(values$x))
    keys <- cbind(base$x, coded(p))
  } else if (p$score$kind == "trajectory") {
    series <- series_of(p)
    each <- series$rows[data[[visits$id]]]
    rows <- which((controls | cases) & lengths(each) > 0)
    ends <- function(of) t(vapply(each, function(own) if (length(own)) range(of[own]) else c(0, 0), c(0, 0)))
    keys <- cbind(cases, ends(series$values$x), ends(series$times), lengths(each))
  } else {
    rows <- which(controls | cases)
    keys <- cbind(cases, sapply(p$markers, function(each) input(p, each$name, judged, length(p[["covariates"]]) > 0)$x), coded(p))
  }
  rows <- rows[do.call(order, asplit(keys[rows, ], 2))]
  for (k in seq_along(folds)) {
    own <- rows[(seq_along(rows) - 1) %% length(folds) == k - 1]
    values$x[own] <- switch(p$score$kind,
      adjusted = adjusted(p, folds[[k]], base),
      combined = combined(p, folds[[k]], judged),
      trajectory = trajectory(p, folds[[k]], series, own)
    )$x[own]
  }
  values
}
