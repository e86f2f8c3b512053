files_checked <- length(results)
for (p in assessments) {
  cat(encodeString(p$name), "\n")
  tryCatch(check_marker(p), error = function(e) record(FALSE, paste("these data do not fit the report:", conditionMessage(e))))
}
if (length(results) == files_checked) cat("\nNo number could be checked.")
cat(sprintf("\n%d of %d checks passed, %d failed, and %d more NOT CHECKED.\n", sum(results), length(results), sum(!results), unchecked))
quit(status = if (all(results) && length(results) > files_checked) 0 else 1)
