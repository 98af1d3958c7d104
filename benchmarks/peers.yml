# What the benchmark races. rstan, which brms loads, does not work with a newer tbb.
name: dialectloss-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmdstan
  - r-brms
  - r-cmdstanr
  - r-glmmtmb
  - r-jsonlite
  - r-mgcv
  - tbb<2022.4
  - python=3.12
  - pip
  - pip:
      - bambi
      - nutpie
