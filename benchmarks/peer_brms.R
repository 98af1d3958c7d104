# Rscript peer_brms.R DIRECTORY MODEL SEEDS REFITS CORES, where peers.py has written the model's rows to DIRECTORY.
# Prints one line of JSON for each fit.
suppressMessages(library(brms))
arguments <- setNames(as.list(commandArgs(TRUE)), c("directory", "model", "seeds", "refits", "cores"))
options(mc.cores = as.integer(arguments$cores))
spec <- jsonlite::read_json(file.path(arguments$directory, paste0(arguments$model, ".json")))
rows <- read.csv(file.path(arguments$directory, paste0(arguments$model, ".csv")))
units <- unique(rows$unit)
edges <- as.matrix(read.csv(file.path(arguments$directory, "edges.csv")))
W <- matrix(0, length(units), length(units), dimnames = list(units, units))
W[rbind(edges, edges[, 2:1])] <- 1

is_count_model <- "used" %in% names(rows)
response <- if (is_count_model) "used | trials(asked)" else "y"
# car() takes no slope, so an ICAR on one is a group term with the pseudo-inverse of the Laplacian as its covariance.
rows$spatial_unit <- rows$unit
covariance <- structure(solve(diag(rowSums(W)) - W + 1) - 1 / nrow(W)^2 + diag(1e-8, nrow(W)), dimnames = dimnames(W))
spatial_term <- if (spec$icar == "1") "+ car(W, gr = unit, type = 'icar')" else if (spec$icar != "")
  sprintf("+ (0 + %s | gr(spatial_unit, cov = covariance))", spec$icar)
priors <- set_prior("normal(0, 1)", "b") + set_prior("normal(0, 2)", "Intercept") +
  set_prior(if (is_count_model) "lognormal(3, 2)" else "gamma(0.1, 0.1)", "phi")

report_fit <- function(kind, start_time, fit) {
  force(fit)
  wall <- proc.time()[["elapsed"]] - start_time
  diagnostics <- posterior::summarise_draws(as_draws(fit), "ess_bulk")
  diagnostics <- diagnostics[!startsWith(diagnostics$variable, "lp"), ]
  cat(jsonlite::toJSON(auto_unbox = TRUE, list(
    kind = kind, wall = wall, cpu = sum(rstan::get_elapsed_time(fit$fit)), ess = min(diagnostics$ess_bulk)
  )), "\n")
  fit
}
get_elapsed <- function() proc.time()[["elapsed"]]

initial_fit <- report_fit("cold", 0, brm(
  as.formula(paste(response, "~", spec$terms, spatial_term)), rows, if (is_count_model) beta_binomial() else Beta(), priors,
  data2 = list(W = W, covariance = covariance), chains = 4, warmup = 2000, iter = 4000, seed = 1, backend = "cmdstanr",
  refresh = 0, silent = 2, control = list(adapt_delta = 0.97, max_treedepth = 12)
))
time_refit <- function(kind, ...) {
  start_time <- get_elapsed()
  invisible(report_fit(kind, start_time, update(initial_fit, ..., recompile = FALSE, refresh = 0, silent = 2)))
}
for (seed in seq_len(as.integer(arguments$seeds))[-1]) time_refit("warm", seed = seed)
for (unit in head(units, as.integer(arguments$refits))) {
  kept <- setdiff(units, unit)
  time_refit("refit", newdata = rows[rows$unit != unit, ], data2 = list(W = W[kept, kept]), seed = 1)
}
