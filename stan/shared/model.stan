// The linear predictor eta, and the priors on the coefficients, the group effects and their sds.
vector[N] eta = X * beta;
if (has_offset) {
  eta += offsets;
}
for (term in 1 : n_sds) {
  eta += group_effects[level_index[term]] .* Z[term];
}

beta[1 : 1] ~ prior(prior_intercept);
beta[2 : K] ~ prior(prior_coefficients);
group_effects[1 : n_levels] ~ normal(0, sds[level_term]);
for (term in 1 : n_spatial_terms) {
  group_effects[n_levels + (term - 1) * n_units + 1 : n_levels + term * n_units]
    ~ icar(sds[n_group_terms + term : n_group_terms + term], edge_a, edge_b, islands, icar_rank);
}
sds ~ prior(prior_sd);
