# Calls mixreport from R and gets data frames back. From the project's root:
#   RETICULATE_PYTHON=.venv/bin/python Rscript examples/from_r.R
Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no") # fail, rather than download a Python that lacks mixreport
library(reticulate)
mixreport <- import("mixreport", convert = FALSE)

# Plain lists cross over in every version of reticulate, whatever the version of pandas.
to_r <- function(frame) {
  columns <- py_to_r(frame$astype("object")$where(frame$notna(), NULL)$to_dict("list"))
  as.data.frame(lapply(columns, function(column) unlist(lapply(column, function(cell) if (is.null(cell)) NA else cell))))
}

analysis <- mixreport$analyze(
  "examples/wisconsin.csv",
  group = "diagnosis", case = "malignant", markers = list("worst perimeter", "mean texture")
)
summary <- to_r(analysis$summary)
print(summary[c("marker", "di", "recovery", "verdict", "r_check")])

# One fit, to values that are already in R.
print(to_r(mixreport$fit(as.list(faithful$waiting))$tidy()))
