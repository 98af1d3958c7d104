// Binomial or beta-binomial regression of the number of words used, out of the number asked:
//
//   used     ~ BetaBinomial(asked, mu phi, (1 - mu) phi) for a respondent, or Binomial(asked, mu) for totals
//   logit mu = eta = X beta + offsets + group effects
//   group effects ~ Normal(0, sd), or ICAR(sd) for a spatial term, with one sd per term
//   beta, sds and phi have the configured priors
//
// shared/model.stan defines eta and the priors on beta, the group effects and sds. Unused components have size zero.
// A row is a cell: the respondents who share every predictor and group.
functions {
  #include shared/functions.stan

  /**
   * The dispersion 1 / (1 + phi), which the reparameterization in shared/transformed_parameters.stan requires.
   * The binomial has an empty `phi`; its preconditioner gives the dispersion zero weight.
   */
  real compute_dispersion(vector phi) {
    return inv(1 + sum(phi));
  }

  /**
   * The sum over respondents of the log rising factorial log(x (x + 1) ... (x + k - 1)), where x is the value of the
   * respondent's cell and k is the respondent's count.
   *
   * Within a cell this is a weighted sum of log(x + j) over j = 0, 1, 2, .... A Gauss quadrature rule replaces those j
   * by a few nodes, with a checked error bound, so the cost does not grow with the number of respondents or words.
   * `cells`, `nodes` and `weights` have one element per node. shared/functions.stan explains the full-range slice.
   */
  real sum_log_rising_factorials(vector x, data array[] int cells, data vector nodes, data vector weights) {
    return dot_product(weights[1 : rows(weights)], log(x[cells] + nodes));
  }

  /**
   * The sum over respondents of log BetaBinomial(used | asked, mu phi, (1 - mu) phi), without the binomial
   * coefficients. The cell `totals` are not sufficient statistics: the counts enter through three quadrature rules.
   */
  real beta_binomial_cells_lpmf(array[] int totals, vector mu, vector phi,
                                data array[] int used_cells, data vector used_nodes, data vector used_weights,
                                data array[] int unused_cells, data vector unused_nodes, data vector unused_weights,
                                data array[] int asked_cells, data vector asked_nodes, data vector asked_weights) {
    vector[size(totals)] alpha = mu * phi[1];
    return sum_log_rising_factorials(alpha, used_cells, used_nodes, used_weights)
           + sum_log_rising_factorials(phi[1] - alpha, unused_cells, unused_nodes, unused_weights)
           - sum_log_rising_factorials(phi, asked_cells, asked_nodes, asked_weights);
  }
}
data {
  #include shared/data.stan

  array[N] int<lower=0> used, asked;                 // totals of each cell
  int<lower=0, upper=1> overdispersed;               // 1 for the beta-binomial, 0 for the binomial

  // Beta-binomial only: quadrature rules for the respondents' counts of words used, not used and asked.
  int<lower=0> n_used_nodes, n_unused_nodes, n_asked_nodes;
  array[n_used_nodes] int used_cells;
  vector[n_used_nodes] used_nodes, used_weights;
  array[n_unused_nodes] int unused_cells;
  vector[n_unused_nodes] unused_nodes, unused_weights;
  array[n_asked_nodes] int asked_cells;
  vector[n_asked_nodes] asked_nodes, asked_weights;

  array[4] real prior_count_phi;
}
parameters {
  vector[n_effects] raw_effects;                     // beta and the group effects, standardized
  vector[n_sds] raw_sds;                             // sds, unconstrained
  vector<lower=0>[overdispersed] phi;
}
transformed parameters {
  #include shared/transformed_parameters.stan
}
model {
  #include shared/model.stan

  phi ~ prior(prior_count_phi);
  if (overdispersed) {
    used ~ beta_binomial_cells(inv_logit(eta), phi, used_cells, used_nodes, used_weights,
                               unused_cells, unused_nodes, unused_weights, asked_cells, asked_nodes, asked_weights);
  } else {
    used ~ binomial_logit(asked, eta);
  }
}
