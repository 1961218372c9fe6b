# Times one frailty model on the table that frailty.py wrote. Prints: CPU seconds, the variance, the coefficients.
suppressMessages(library(survival))
rows <- read.csv(commandArgs(TRUE)[1])
terms <- grep("^x", names(rows), value = TRUE)
if (commandArgs(TRUE)[2] == "coxme") {
  suppressMessages(library(coxme))
  took <- system.time(fit <- coxme(reformulate(c(terms, "(1 | group)"), "Surv(time, died)"), rows))
  variance <- VarCorr(fit)$group
} else {
  took <- system.time(fit <- coxph(reformulate(c(terms, "frailty(group)"), "Surv(time, died)"), rows, ties = "efron"))
  variance <- fit$history[[1]]$theta
}
cat(took[["user.self"]] + took[["sys.self"]], variance, coef(fit)[terms], "\n")
