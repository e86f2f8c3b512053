# Writes mixtools_fits.json: the best of 20 tightly converged runs. Run it from the project's root.
library(mixtools)
data <- read.csv("examples/wisconsin.csv", check.names = FALSE)
set.seed(1)
rows <- sapply(c("worst perimeter", "mean radius", "worst concave points"), function(marker) {
  runs <- replicate(20, normalmixEM(data[[marker]], k = 2, epsilon = 1e-12, maxit = 20000), simplify = FALSE)
  best <- runs[[which.max(sapply(runs, `[[`, "loglik"))]]
  up <- order(best$mu)
  sprintf('"%s": [%s]', marker, paste(format(c(best$lambda[up[2]], best$mu[up], best$sigma[up], best$loglik), digits = 12, trim = TRUE), collapse = ", "))
})
writeLines(
  sprintf('{"R": "%s", "mixtools": "%s", "fits": {\n%s\n}}', getRversion(), packageVersion("mixtools"), paste(rows, collapse = ",\n")),
  "tests/data/mixtools_fits.json"
)
