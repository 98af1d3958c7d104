// The data of the linear predictor, its priors and its preconditioner. Sparse matrices are in CSR format.
int<lower=1> N;                                      // rows
int<lower=1> K;                                      // coefficients
matrix[N, K] X;                                      // a column of ones, then the centred predictors
int<lower=0, upper=1> has_offset;
vector[has_offset * N] offsets;

// Group terms: the independent terms, then the spatial terms. Each term has one sd.
int<lower=0> n_group_terms, n_spatial_terms;
int<lower=n_group_terms + n_spatial_terms, upper=n_group_terms + n_spatial_terms> n_sds;
int<lower=0> n_levels;                               // levels of all independent terms, concatenated
int<lower=0> n_units;                                // levels of each spatial term
array[n_levels] int<lower=1, upper=n_group_terms> level_term;
array[n_sds, N] int<lower=1, upper=n_levels + n_spatial_terms * n_units> level_index;   // into group_effects
array[n_sds] vector[N] Z;                            // 1 for an intercept, the predictor for a slope

// The adjacency graph of the spatial terms, and a sparse basis of the effects that sum to zero in each component.
int<lower=0> n_edges, n_islands, icar_rank;
array[n_edges] int<lower=1, upper=n_units> edge_a, edge_b;
array[n_islands] int<lower=1, upper=n_units> islands;
int<lower=0> n_basis_values;
vector[n_basis_values] basis_values;
array[n_basis_values] int basis_columns;
array[n_spatial_terms * n_units + 1] int basis_row_starts;

array[4] real prior_intercept, prior_coefficients, prior_sd;   // encoded as described at prior_lpdf

// The preconditioner, which cannot change the posterior. shared/functions.stan documents each variable.
// A block is either the coefficients or the effects of one group term.
int<lower=1> n_effects;                              // K + n_levels + n_spatial_terms * icar_rank
vector[n_sds] precond_sd_noise, precond_sd_sharpness;
matrix[K, K] precond_rotation;                       // from the decorrelated coefficients to beta
array[1 + n_sds, 2] int precond_block_bounds;
vector[n_effects] precond_estimates;
matrix[n_effects, 2 + n_sds] precond_error_weights;
vector[n_effects] precond_prior_weights;
array[n_effects] int precond_prior_index;
int<lower=0> precond_n_overlaps;
vector[precond_n_overlaps] precond_overlap_values;
array[precond_n_overlaps] int precond_overlap_columns;
array[n_effects + 1 + n_sds] int precond_overlap_row_starts;
array[1 + n_sds] int precond_overlap_ends;
int<lower=0> precond_n_means, precond_n_constrained_blocks;
array[1 + n_sds] int precond_constraint_index;
vector[precond_n_means] precond_mean_estimates;
array[precond_n_constrained_blocks] matrix[precond_n_means, n_effects] precond_mean_loadings;
array[precond_n_constrained_blocks] matrix[precond_n_means, precond_n_means * (2 + n_sds)] precond_mean_error_roots;
array[precond_n_means * (2 + n_sds)] int precond_mean_error_index;
