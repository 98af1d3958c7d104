// sds, beta and the group effects, from the sampled parameters. This reparameterization only speeds up sampling: the
// log Jacobian is added, so the posterior is the same for any values of the data named precond_*.
vector[n_sds] sds = transform_sds_jacobian(raw_sds, precond_sd_noise, precond_sd_sharpness);
vector[K] beta;
vector[n_levels + n_spatial_terms * n_units] group_effects;   // independent terms, then spatial terms
{
  vector[n_effects] effects = transform_effects_jacobian(
    raw_effects, compute_dispersion(phi), sds,
    precond_block_bounds, precond_estimates, precond_error_weights, precond_prior_weights, precond_prior_index,
    precond_overlap_values, precond_overlap_columns, precond_overlap_row_starts, precond_overlap_ends,
    precond_constraint_index, precond_mean_estimates, precond_mean_loadings, precond_mean_error_roots,
    precond_mean_error_index);
  beta = precond_rotation[1 : K] * effects[1 : K];
  group_effects[1 : n_levels] = effects[K + 1 : K + n_levels];
  if (n_spatial_terms) {
    group_effects[n_levels + 1 : n_levels + n_spatial_terms * n_units] = csr_matrix_times_vector(
      n_spatial_terms * n_units, n_spatial_terms * icar_rank,
      basis_values[1 : n_basis_values], basis_columns, basis_row_starts, effects[K + n_levels + 1 : n_effects]);
  }
}
