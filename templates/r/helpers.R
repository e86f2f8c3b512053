source_kind <- {{ doc.replay.source | r_literal }}
data_md5 <- {{ doc.replay.md5 | r_literal }}
export_name <- {{ export_name | r_literal }}
tables <- {{ tables | r_literal }}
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
