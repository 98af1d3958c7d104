# Rscript peer_glmmtmb.R DIRECTORY MODEL REPLICATES. Prints the CPU time of one replicate of a power loop, as JSON.
suppressMessages(library(glmmTMB))
arguments <- commandArgs(TRUE)
rows <- read.csv(file.path(arguments[1], paste0(arguments[2], ".csv")))
terms <- jsonlite::read_json(file.path(arguments[1], paste0(arguments[2], ".json")))$terms
fit_model <- function(rows) glmmTMB(as.formula(paste("cbind(used, asked - used) ~", terms)), rows, betabinomial)
generating_fit <- fit_model(rows)
surveys <- simulate(generating_fit, as.integer(arguments[3]), seed = 1)
timing <- system.time(for (survey in surveys) confint(fit_model(transform(rows, used = survey[, 1])), "young:exposure"))
cat(jsonlite::toJSON(list(cpu = sum(timing[1:2]) / length(surveys)), auto_unbox = TRUE), "\n")
