source_kind <- {{ doc.replay.source | r_literal }}
data_md5 <- {{ doc.replay.md5 | r_literal }}
export_name <- {{ export_name | r_literal }}
tables <- {{ tables | r_literal }}
visits <- {{ (visits or []) | r_literal }}
results <- logical()
unchecked <- 0
skip <- function(...) {
  unchecked <<- unchecked + 1
  cat("  NOT CHECKED ", ..., "\n")
}
record <- function(passed, text) {
  results <<- c(results, isTRUE(passed))
  cat(sprintf("  %s  %s\n", if (isTRUE(passed)) "PASS" else "FAIL", text))
}
check <- function(names, report, r, tolerance) {
  tolerance <- rep_len(tolerance, length(names))
  for (i in seq_along(names)) {
    record(abs(report[i] - r[i]) <= tolerance[i], sprintf("%-16s report %-16.9g R %.9g", names[i], report[i], r[i]))
  }
}
number <- function(column) suppressWarnings(as.numeric(data[[column]]))
rows_where <- function(conditions) {
  keep <- rep(TRUE, nrow(data))
  for (rule in conditions) {
    if (rule$test == "any") {
      keep <- keep & Reduce(`|`, lapply(rule$of, rows_where))
      next
    }
    other <- if (is.null(rule[["other"]])) rule[["value"]] else number(rule[["other"]])
    keep <- keep & if (endsWith(rule$test, "in")) (data[[rule$column]] %in% rule$levels) == (rule$test == "in") else match.fun(rule$test)(number(rule$column), other)
  }
  keep %in% TRUE
}
visit_times <- function() {
  if (is.null(visits[["time"]])) return(rep(0, nrow(data)))
  days <- as.numeric(as.Date(data[[visits$time]], "%Y-%m-%d"))
  if (all(grepl("^([0-9]{8})?$", data[[visits$time]]))) days <- as.numeric(as.Date(data[[visits$time]], "%Y%m%d"))
  if (all(is.na(days))) number(visits$time) else days
}
# The rows that meet the conditions and, with repeated visits, stand for their subject.
subjects_where <- function(conditions) {
  keep <- rows_where(conditions)
  if (is.null(visits)) return(keep)
  times <- visit_times()
  rows <- which(keep & !is.na(times))
  rows <- rows[order(times[rows])]
  seq_len(nrow(data)) %in% rows[!duplicated(data[[visits$id]][rows], fromLast = visits$last)]
}
# A marker's values x, and its sides: -1 or 1 where a value is only a limit.
read_marker <- function(marker) {
  cells <- data[[marker$column]]
  parts <- "^([<>]?)=? ?([-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?)$"
  x <- as.numeric(ifelse(grepl(parts, cells), sub(parts, "\\2", cells), NA))
  sides <- startsWith(cells, ">") - startsWith(cells, "<")
  x[x %in% marker[["codes"]]] <- NA
  for (side in c(-1, 1)) {
    limit <- marker[[if (side < 0) "floor" else "ceiling"]]
    if (is.null(limit)) next
    beyond <- cells %in% marker[[if (side < 0) "below" else "above"]] | (side * x >= side * limit & sides != -side) %in% TRUE
    x[beyond] <- limit
    sides[beyond] <- side
  }
  if (!is.null(marker[["sides"]])) sides <- (data[[marker$sides]] == "right") - (data[[marker$sides]] == "left")
  list(x = x, sides = sides)
}
# As in the report. `outer` counts the distinct values among the `judged` that are left out at the bottom and the top,
# and then those that are censored there.
mend <- function(values, judged, outer) {
  exact <- values$sides == 0 & !is.na(values$x)
  distinct <- sort(unique(values$x[judged & exact]))
  for (end in which(outer > 0)) {
    side <- c(-1, 1, -1, 1)[end]
    inner <- if (side < 0) distinct[1 + outer[end]] else rev(distinct)[1 + outer[end]]
    beyond <- which(exact & side * values$x > side * inner)
    values$x[beyond] <- if (end > 2) inner else NA
    values$sides[beyond] <- if (end > 2) side else 0
  }
  values
}
{% include "r/scores.R" %}
