# Recomputes this report's numbers in R. It needs only R, mixtools and the data.
# Usage: Rscript validate.R DATA        Exit status: 0 if every check passes, 1 if not, 2 for bad usage.
suppressPackageStartupMessages(library(mixtools))

# ---- What the report says ----
source_kind <- {{ doc.replay.source | r_literal }}
data_md5 <- {{ doc.replay.md5 | r_literal }}
labelled <- {{ (case is not none) | r_literal }}
case_rows <- {{ (case or []) | r_literal }}
control_rows <- {{ (control or []) | r_literal }}
seed <- {{ seed | r_literal }}
tables <- {{ tables | r_literal }}
# groups: the controls' and cases' means, then their SDs. em: the weight of component 2, its means and SDs.
assessments <- list(
{% for each in assessments %}
  {{ each | r_literal }}{{ "" if loop.last else "," }}
{% endfor %}
)

# ---- Helpers ----
results <- logical()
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
    other <- if (is.null(rule[["other"]])) rule[["value"]] else number(rule[["other"]])
    keep <- keep & if (endsWith(rule$test, "in")) (data[[rule$column]] %in% rule$levels) == (rule$test == "in") else match.fun(rule$test)(number(rule$column), other)
  }
  keep %in% TRUE
}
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
is_spike <- function(fit, n) {
  ratio <- min(fit[4:5]) / max(fit[4:5])
  held <- n * if (fit[5] < fit[4]) fit[1] else 1 - fit[1]
  is.na(ratio) || ratio < {{ doc.thresholds.spike_ratio }} || (ratio < {{ doc.thresholds.narrow_ratio }} && held < max({{ doc.thresholds.fewest_in_group }}, min({{ doc.thresholds.smallest_share }} * n, {{ doc.thresholds.always_enough }})))
}

check_em <- function(p, x) {
  # mixtools compares SDs with an absolute 1e-8, so it gets standardised values.
  centre <- mean(x)
  unit <- sqrt(mean((x - centre)^2))
  z <- (sort(x) - centre) / unit
  shift <- -length(x) * log(unit) - if (p$family == "lognormal") sum(x) else 0
  start <- c(p$em[1], (p$em[2:3] - centre) / unit, p$em[4:5] / unit)
  at_start <- sum(log((1 - start[1]) * dnorm(z, start[2], start[4]) + start[1] * dnorm(z, start[3], start[5])))
  check("loglik there", p$loglik, at_start + shift, 1e-6 * max(1, length(x) / 1000))
  fit <- run_em(z, lambda = c(1 - start[1], start[1]), mu = start[2:3], sigma = start[4:5], maxrestarts = 0, maxit = 200)
  check(
    paste("EM", c("weight", "mean 1", "mean 2", "SD 1", "SD 2", "loglik")), c(p$em, p$loglik),
    c(fit[1], centre + unit * fit[2:3], unit * fit[4:5], fit[6] + shift), 0.001 * c(0.5, p$em[4:5], p$em[4:5], 10)
  )
  if (length(x) > 5000) return(cat("  NOT CHECKED  R's own starts, which are slow beyond 5,000 values\n"))
  set.seed(seed)
  own <- Filter(function(fit) !anyNA(fit) && !is_spike(fit, length(x)), replicate(4, run_em(z, maxrestarts = 2), simplify = FALSE))
  if (!length(own)) return(cat("  NOT CHECKED  R's own starts, which all failed or gave spikes\n"))
  best <- max(sapply(own, `[`, 6)) + shift
  text <- sprintf("%-16s report %-16.9g R %.9g (the best of R's own starts must be no higher)", "other optima", p$loglik, best)
  if (p$r_check == "differ") cat("  NOT CHECKED  the report itself says that R differs:", text, "\n") else record(best <= p$loglik + 0.01, text)
}

# ---- The data ----
path <- commandArgs(trailingOnly = TRUE)
if (source_kind == "export") {
  cat("R cannot read this report's data file just as mixreport did, so this script takes analysed-data.csv,\n")
  cat("the table that --export-data writes. The reading of the original file is not checked.\n")
  if (is.na(data_md5)) {
    cat("That table was not written. Run the report again with --export-data.\n")
    quit(status = 2)
  }
}
if (length(path) != 1 || !file.exists(path)) {
  cat(if (length(path) == 1) paste("There is no file", path) else "Usage: Rscript validate.R DATA", "\n")
  quit(status = 2)
}
folder <- dirname(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1]), fixed = TRUE))
exported <- file.path(folder, "analysed-data.csv")
if (source_kind == "export" && tools::md5sum(path) == {{ doc.inputs[0].md5 | r_literal }} && file.exists(exported)) path <- exported
cat("Files\n")
record(tools::md5sum(path) == data_md5, paste(basename(path), "has the hash of the file that was analysed"))
for (table in tables) {
  beside <- file.path(folder, table$name)
  if (file.exists(beside)) record(tools::md5sum(beside) == table$md5, paste(table$name, "is as the report wrote it"))
}
data <- read.csv(path, colClasses = "character", na.strings = character(), check.names = FALSE, encoding = "UTF-8")
data[] <- lapply(data, trimws, whitespace = "[\\h\\v]")
if (source_kind == "export") data[[1]] <- sub("^'(?=[-=+@])", "", data[[1]], perl = TRUE)

# ---- The checks ----
check_marker <- function(p) {
  if (!is.null(p[["skip"]])) return(cat("  NOT CHECKED ", p$skip, "\n"))
  raw <- number(p$column)
  used <- rows_where(p[["rows"]]) & !is.na(raw)
  x <- if (p$family == "lognormal") suppressWarnings(log(raw)) else raw
  if (labelled) {
    controls <- used & rows_where(control_rows)
    cases <- used & rows_where(case_rows)
    used <- controls | cases
    check(c("n controls", "n cases"), p[["n"]], c(sum(controls), sum(cases)), 0)
    check("DI, raw", p$di_raw, disparity(summarise(raw[controls], raw[cases])), 1e-6)
  } else {
    check("n", p[["n"]], sum(used), 0)
  }
  if (p$family == "weibull") return(cat("  NOT CHECKED  the Weibull estimates, which normalmixEM cannot fit\n"))
  if (labelled) {
    groups <- summarise(x[controls], x[cases])
    check(c("mean controls", "mean cases", "SD controls", "SD cases"), p$groups, groups, 1e-8 * groups[3:4] + 1e-13 * abs(groups))
    check("DI", p[["di"]], disparity(groups), 1e-6)
  }
  if (is.null(p[["em"]])) cat("  NOT CHECKED  EM, which failed in the report\n") else check_em(p, x[used])
}
files_checked <- length(results)
for (p in assessments) {
  cat(encodeString(p$name), "\n")
  tryCatch(check_marker(p), error = function(e) record(FALSE, paste("these data do not fit the report:", conditionMessage(e))))
}
cat(sprintf("\n%d of %d checks passed.\n", sum(results), length(results)))
if (length(results) == files_checked) cat("No number could be checked.\n")
quit(status = if (all(results) && length(results) > files_checked) 0 else 1)
