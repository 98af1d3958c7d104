// Two densities, then the two transforms of the reparameterization.
//
// A full-range slice of data, such as x[1 : rows(x)], makes Stan copy x into its autodiff arena. Eigen's order of
// summation depends on memory alignment, so removing such a slice changes rounding, and with it the draws of a seed.

/** A configured prior. `prior` is the family (1 normal, 2 Student-t, 3 gamma, 4 lognormal), then its parameters. */
real prior_lpdf(vector x, data array[] real prior) {
  real lp;
  if (prior[1] == 1) {
    lp = normal_lupdf(x | prior[2], prior[3]);
  } else if (prior[1] == 2) {
    lp = student_t_lupdf(x | prior[2], prior[3], prior[4]);
  } else if (prior[1] == 3) {
    lp = gamma_lupdf(x | prior[2], prior[3]);
  } else {
    lp = lognormal_lupdf(x | prior[2], prior[3]);
  }
  return lp;
}

/**
 * The unscaled intrinsic conditional autoregression (ICAR), with each edge counted once. An island is Normal(0, sd).
 *
 * `effect` sums to zero in each connected component, which leaves `rank` dimensions. `sd` is a vector of size one,
 * because scalar indexing in a loop disables stanc's struct-of-arrays layout for every vector.
 */
real icar_lpdf(vector effect, vector sd, data array[] int edge_a, data array[] int edge_b, data array[] int islands,
               data int rank) {
  real sum_of_squares = dot_self(effect[edge_a] - effect[edge_b]) + dot_self(effect[islands]);
  return -0.5 * sum_of_squares / dot_self(sd) - rank * sum(log(sd));
}

/**
 * Transform unconstrained values to standard deviations, and add the log Jacobian.
 *
 * The posterior of log(sd) has a long flat left tail and a steep right tail, so no single step size suits it. The
 * variance-stabilizing transform log(1 + sd^2 / noise) has a standard error of about 2 / sharpness at every sd, and is
 * mapped to `raw` by an inverse softplus.
 *
 * @param raw        the unconstrained values
 * @param noise      for each term, the typical error variance of the estimate of one effect
 * @param sharpness  for each term, sqrt(2 * number of effects)
 */
vector transform_sds_jacobian(vector raw, data vector noise, data vector sharpness) {
  vector[rows(raw)] stabilized = log1p_exp(2 * raw) ./ sharpness[1 : rows(raw)];
  vector[rows(raw)] sds = sqrt(noise[1 : rows(raw)] .* expm1(stabilized));
  jacobian += sum(stabilized + log_inv_logit(2 * raw) - log(sds));
  return sds;
}

/**
 * Transform standardized values to linear effects (decorrelated coefficients, group effects, spatial basis weights),
 * and add the log Jacobian.
 *
 * Each effect is its approximate conditional posterior mean plus `raw` times its approximate conditional posterior sd.
 * `raw` is therefore close to Normal(0, 1) for any sds, which removes the funnel. A block's mean depends only on
 * earlier blocks, so the transform is block triangular and its log Jacobian is the sum over the blocks.
 *
 * Variances are given as weights on the variance components (1, dispersion, sds^2).
 *
 * @param raw                 the standardized values
 * @param dispersion          1 / (1 + phi)
 * @param sds                 the sd of each group term
 * @param block_bounds        the first and last effect of each block, in processing order
 * @param estimates           the least-squares estimate of each effect, if all earlier effects are zero
 * @param error_weights       the error variance of each estimate, as weights on the variance components
 * @param prior_weights       the prior variance of each effect, as a weight on one variance component
 * @param prior_index         the index of that variance component
 * @param overlap_values      with overlap_columns and overlap_row_starts, one CSR matrix per block, concatenated:
 *                            the loadings of the block's estimates on earlier effects
 * @param overlap_ends        the index of each block's last element in overlap_values
 *
 * A spatial effect sums to zero in each connected component, so the component means can tightly constrain earlier
 * blocks. The approximation for such a block is also conditioned on those means:
 *
 * @param constraint_index    for each block, its index in mean_loadings and mean_error_roots, or 0 if unconstrained
 * @param mean_estimates      the estimate of each component mean
 * @param mean_loadings       the loadings of those estimates on the effects of this block and earlier blocks
 * @param mean_error_roots    a square root of their error covariance, before its columns are scaled
 * @param mean_error_index    for each of those columns, the index of the variance component that scales it
 */
vector transform_effects_jacobian(vector raw, real dispersion, vector sds,
                                  data array[,] int block_bounds, data vector estimates, data matrix error_weights,
                                  data vector prior_weights, data array[] int prior_index,
                                  data vector overlap_values, data array[] int overlap_columns,
                                  data array[] int overlap_row_starts, data array[] int overlap_ends,
                                  data array[] int constraint_index, data vector mean_estimates,
                                  data array[] matrix mean_loadings, data array[] matrix mean_error_roots,
                                  data array[] int mean_error_index) {
  vector[2 + rows(sds)] variances = rep_vector(1, 2 + rows(sds));
  variances[2] = dispersion;
  variances[3 : 2 + rows(sds)] = square(sds);
  vector[rows(raw)] error_variance = error_weights[1 : rows(raw)] * variances;
  vector[rows(raw)] prior_variance = prior_weights[1 : rows(raw)] .* variances[prior_index];
  vector[rows(raw)] shrinkage = prior_variance ./ (prior_variance + error_variance);
  vector[rows(raw)] scale = sqrt(shrinkage .* error_variance);
  vector[rows(raw)] effects = shrinkage .* estimates[1 : rows(raw)] + scale .* raw;
  int n_means = rows(mean_estimates);
  int row_start = 1;
  for (b in 1 : size(block_bounds)) {
    int first = block_bounds[b, 1];
    int last = block_bounds[b, 2];
    int block_size = last - first + 1;
    if (b > 1) {
      effects[first : last] = effects[first : last] - shrinkage[first : last]
          .* csr_matrix_times_vector(block_size, rows(raw), overlap_values[overlap_ends[b - 1] + 1 : overlap_ends[b]],
                                     overlap_columns[overlap_ends[b - 1] + 1 : overlap_ends[b]],
                                     overlap_row_starts[row_start : row_start + block_size], effects);
    }
    row_start += block_size + 1;
    if (constraint_index[b]) {
      // Kalman update of the mean, with Andrews's square-root update of the covariance.
      matrix[n_means, block_size] loadings = diag_post_multiply(mean_loadings[constraint_index[b]][ : , first : last],
                                                                scale[first : last]);
      matrix[n_means, n_means] error_covariance = tcrossprod(
        diag_post_multiply(mean_error_roots[constraint_index[b]], sqrt(variances[mean_error_index])));
      matrix[n_means, n_means] error_root = cholesky_decompose(error_covariance);
      matrix[n_means, n_means] innovation_root = cholesky_decompose(error_covariance + tcrossprod(loadings));
      // A triangular solve would disable the struct-of-arrays layout (see stanc --debug-mem-patterns).
      matrix[n_means, n_means] whitening = inverse(innovation_root);
      vector[n_means] projected = loadings * raw[first : last];
      vector[n_means] update = whitening * (mean_estimates - mean_loadings[constraint_index[b]] * effects + projected)
                               - inverse(innovation_root + error_root) * projected;
      effects[first : last] = effects[first : last] + scale[first : last] .* ((whitening * loadings)' * update);
      jacobian += sum(log(diagonal(error_root) ./ diagonal(innovation_root)));
    }
  }
  jacobian += sum(log(scale));
  return effects;
}
