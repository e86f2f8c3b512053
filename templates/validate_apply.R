# Recomputes this cohort's shares in R, from the pilot's stored curve. It needs only R and the data, and for a
# survey the package survey.
# Usage: Rscript validate.R DATA        Exit status: 0 if every check passes, 1 if not, 2 for bad usage.

# ---- What the report says ----
everyone <- {{ (everyone or []) | r_literal }}
design_columns <- {{ doc.replay.design | r_literal }}
# A curve is the log likelihood ratio at its knots, and the controls' share at each.
curves <- list(
{% for each in curves %}
  {{ each | r_literal }}{{ "" if loop.last else "," }}
{% endfor %}
)
# means: the pilot's controls' and cases' mean of plogis(log ratio + tilt).
assessments <- list(
{% for each in assessments %}
  {{ each | r_literal }}{{ "" if loop.last else "," }}
{% endfor %}
)

# ---- Helpers ----
{% include "r/helpers.R" %}
log_ratios <- function(curve, x, sides) {
  along <- function(heights, at) approx(curve$knots, heights, at, rule = 2)$y
  found <- along(curve$log_ratios, x)
  # A censored value counts by all that it could be.
  for (side in intersect(c(-1, 1), sides)) {
    beyond <- function(shares) along((if (side < 0) cumsum(shares) else rev(cumsum(rev(shares)))) - shares / 2, x[sides == side])
    found[sides == side] <- log(beyond(curve$controls * exp(curve$log_ratios)) / beyond(curve$controls))
  }
  found
}

{% include "r/data.R" %}
# ---- The checks ----
design_column <- function(role, otherwise) {
  place <- design_columns[[role]]
  if (is.null(place)) otherwise else data[[place]]
}
weights <- suppressWarnings(as.numeric(design_column("weights", rep(1, nrow(data)))))
survey <- NULL
if (length(design_columns) && requireNamespace("survey", quietly = TRUE)) {
  options(survey.lonely.psu = "adjust")
  frame <- data.frame(row = seq_len(nrow(data)), weight = weights, cluster = design_column("clusters", seq_len(nrow(data))), stratum = design_column("design_strata", 1))
  survey <- survey::svydesign(~cluster, strata = ~stratum, weights = ~weight, nest = TRUE, data = frame[!is.na(weights), ])
}

# Each subject's part in the share, which is their mean; NA for everyone else.
parts_of <- function(p) {
  weighted <- !is.na(weights) & weights > 0
  values <- score_of(p, subjects_where(everyone) & weighted)
  used <- subjects_where(p[["rows"]]) & weighted & !is.na(values$x) & !(values$x %in% p[["strays"]])
  scores <- plogis(log_ratios(curves[[p$curve]], values$x[used], values$sides[used]) + p$tilt)
  replace(rep(NA, nrow(data)), used, (scores - p$means[1]) / diff(p$means))
}
check_marker <- function(p) {
  if (!is.null(p[["skip"]])) return(skip(p$skip))
  mean_of <- function(parts) min(max(weighted.mean(parts, weights, na.rm = TRUE), 0), 1)
  strata <- lapply(if (is.null(p[["strata"]])) list(p) else assessments[p$strata], parts_of)
  parts <- Reduce(function(a, b) ifelse(is.na(a), b, a), strata)
  share <- weighted.mean(sapply(strata, mean_of), sapply(strata, function(each) sum(weights[!is.na(each)])))
  check(c("n", "share"), c(p[["n"]], p$share), c(sum(!is.na(parts)), share), c(0, 1e-8))
  if (!length(design_columns)) return(check("SE, cohort", p$se, sd(parts, na.rm = TRUE) / sqrt(p[["n"]]), 1e-8))
  if (isTRUE(p[["alone"]])) return(skip("the standard error, as there is a single cluster"))
  if (is.null(survey)) return(skip("the survey's standard error, as the R package survey is missing"))
  found <- suppressWarnings(survey::svymean(parts[survey$variables$row], survey, na.rm = TRUE))
  if (is.null(p[["strata"]])) check("share, survey", p$share, min(max(coef(found), 0), 1), 1e-8)
  check("SE, survey", p$se, survey::SE(found), 1e-8)
}
{% include "r/run.R" %}
