// Beta regression of a proportion y, such as a unit's loss:
//
//   y        ~ Beta(mu phi, (1 - mu) phi), or the ordered beta if some y is 0 or 1
//   logit mu = eta = X beta + offsets + group effects
//   group effects ~ Normal(0, sd), or ICAR(sd) for a spatial term, with one sd per term
//   beta, sds, phi and the cutpoints have the configured priors
//
// shared/model.stan defines eta and the priors on beta, the group effects and sds. Unused components have size zero.
functions {
  #include shared/functions.stan

  /** The dispersion 1 / (1 + phi), which the reparameterization in shared/transformed_parameters.stan requires. */
  real compute_dispersion(vector phi) {
    return inv(1 + phi[1]);
  }

  /** Beta(mu phi, (1 - mu) phi) up to a constant, in terms of the precomputed logit(y) and sum(log(1 - y)). */
  real beta_logit_lpdf(data vector logit_y, vector mu, real phi, data real sum_log1m_y) {
    vector[rows(mu)] alpha = mu * phi;
    return rows(mu) * lgamma(phi) - sum(lgamma(alpha)) - sum(lgamma(phi - alpha)) + dot_product(alpha, logit_y)
           + phi * sum_log1m_y;
  }

  /**
   * The discrete part of the ordered beta. With s = inv_logit and cutpoints c0 < c1:
   *
   *   P(y = 0)     = 1 - s(eta - c0)
   *   P(y = 1)     = s(eta - c1)
   *   P(0 < y < 1) = s(eta - c0) - s(eta - c1) = s(eta - c0) (1 - s(eta - c1)) (1 - exp(c0 - c1))
   *
   * A boundary without a cutpoint has probability zero.
   */
  real boundary_category_lpdf(vector eta, vector cut, data int has_cut_none, data int has_cut_all,
                              data array[] int zero_index, data array[] int interior_index,
                              data array[] int one_index) {
    real lp = 0;
    if (has_cut_none) {
      lp += bernoulli_logit_lupmf(0 | eta[zero_index] - cut[1])
            + bernoulli_logit_lupmf(1 | eta[interior_index] - cut[1]);
    }
    if (has_cut_all) {
      lp += bernoulli_logit_lupmf(1 | eta[one_index] - cut[rows(cut)])
            + bernoulli_logit_lupmf(0 | eta[interior_index] - cut[rows(cut)]);
    }
    if (has_cut_none && has_cut_all) {
      lp += size(interior_index) * log1m_exp(cut[1] - cut[2]);
    }
    return lp;
  }
}
data {
  #include shared/data.stan

  vector<lower=0, upper=1>[N] y;
  int<lower=0> n_zeros, n_ones;
  array[n_zeros] int zero_index;                     // rows where y = 0
  array[n_ones] int one_index;                       // rows where y = 1
  array[N - n_zeros - n_ones] int interior_index;    // rows where 0 < y < 1
  int<lower=0, upper=1> has_cut_none, has_cut_all;   // whether the boundaries 0 and 1 have a cutpoint

  int<lower=0> K_precision;
  matrix[N, K_precision] X_precision;                // centred predictors of log phi

  array[4] real prior_phi, prior_cut_none, prior_cut_all;
}
transformed data {
  vector[size(interior_index)] logit_y = logit(y[interior_index]);
  real sum_log1m_y = sum(log1m(y[interior_index]));
}
parameters {
  vector[n_effects] raw_effects;                     // beta and the group effects, standardized
  vector[n_sds] raw_sds;                             // sds, unconstrained
  vector<lower=0>[1] phi;
  vector<lower=0>[K_precision] precision;            // coefficients of X_precision
  ordered[has_cut_none + has_cut_all] cut;
}
transformed parameters {
  #include shared/transformed_parameters.stan
}
model {
  #include shared/model.stan

  phi ~ prior(prior_phi);
  if (K_precision) {
    precision ~ prior(prior_coefficients);
    y[interior_index] ~ beta_proportion(inv_logit(eta[interior_index]),
                                        phi[1] * exp(X_precision[interior_index] * precision));
  } else {
    logit_y ~ beta_logit(inv_logit(eta[interior_index]), phi[1], sum_log1m_y);
  }
  if (has_cut_none || has_cut_all) {
    cut[1 : has_cut_none] ~ prior(prior_cut_none);
    cut[1 + has_cut_none : rows(cut)] ~ prior(prior_cut_all);
    eta ~ boundary_category(cut, has_cut_none, has_cut_all, zero_index, interior_index, one_index);
  }
}
