# CmdStan and the compiler come from conda-forge. pyproject.toml lists the Python libraries.
name: dialectloss
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - cmdstan=2.39
  - clangxx
  - pip
  - pip:
      - -e .[slurm,test]
