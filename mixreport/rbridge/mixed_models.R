# Mixed models: nlme for known groups, and flexmix for latent classes. `table` holds each visit's subject, value, and
# terms but the intercept, the first being the time. A model is its coefficients, then the level's variance, its
# covariance with the slope, the slope's variance, and the noise's SD.
as_visits <- function(table, width) {
  table <- matrix(table, ncol = width + 1)
  visits <- data.frame(id = table[, 1], y = table[, 2], t = table[, 3])
  visits$terms <- table[, -(1:2), drop = FALSE]
  visits[order(visits$id), ]
}
as_model <- function(numbers) {
  last <- tail(numbers, 4)
  list(coef = head(numbers, -4), sigma2 = list(Random = matrix(last[c(1, 2, 2, 3)], 2), Residual = last[4]^2), df = length(numbers))
}

# The log-likelihood of our model from each subject's whole covariance matrix, and that of lme's own fit.
lme_all <- function(table, ours, unused, text) {
  model <- as_model(ours)
  visits <- as_visits(table, length(model$coef))
  left <- visits$y - cbind(1, visits$terms) %*% model$coef
  there <- sum(vapply(split(seq_along(left), visits$id), function(own) {
    random <- cbind(1, visits$t[own])
    root <- chol(random %*% model$sigma2$Random %*% t(random) + diag(model$sigma2$Residual, length(own)))
    sum(dnorm(backsolve(root, left[own], transpose = TRUE), log = TRUE)) - sum(log(diag(root)))
  }, 0))
  control <- list(opt = "optim", returnObject = TRUE, apVar = FALSE)
  c(there, tryCatch(suppressWarnings(logLik(nlme::lme(y ~ terms, visits, ~ t | id, method = "ML", control = control))), error = function(e) NaN))
}

# `ours` holds two answers, each a weight and two models: the one reported, and the likelihood's own maximum. Returns
# flexmix's log-likelihood at each, after its own steps from the maximum, and from a start of its own.
flexmix_all <- function(table, ours, seed, text) {
  suppressPackageStartupMessages(library(flexmix))
  answers <- matrix(ours, ncol = 2)
  visits <- as_visits(table, (nrow(answers) - 1) / 2 - 4)
  set.seed(seed)
  own <- flexmix(y ~ terms | id, data = visits, k = 2, model = FLXMRlmm(random = ~t), control = list(iter.max = 12, minprior = 0))
  model <- own@model[[1]]
  components_of <- function(answer) lapply(asplit(matrix(answer[-1], ncol = 2), 2), function(numbers) {
    parts <- as_model(c(numbers))
    component <- model@defineComponent(parts)
    parts$sigma2$Random <- parts$sigma2$Random + diag(1e-9 * sum(diag(parts$sigma2$Random)) + 1e-12, 2)
    component@random <- environment(model@fit)$determineRandom(component@predict(model@x), model@y, model@z, model@which, parts$sigma2)
    component
  })
  expect <- function(components, weight) {
    terms <- sweep(rowsum(FLXdeterminePostunscaled(model, components), visits$id), 2, log(c(1 - weight, weight)), "+")
    totals <- pmax(terms[, 1], terms[, 2]) + log1p(exp(-abs(terms[, 1] - terms[, 2])))
    list(loglik = sum(totals), shares = exp(terms - totals))
  }
  reported <- expect(components_of(answers[, 1]), answers[1, 1])
  components <- components_of(answers[, 2])
  state <- top <- expect(components, answers[1, 2])
  for (step in 1:3) {
    components <- FLXmstep(model, state$shares[as.character(visits$id), ], components)
    state <- expect(components, mean(state$shares[, 2]))
  }
  c(reported$loglik, top$loglik, state$loglik, logLik(own))
}
