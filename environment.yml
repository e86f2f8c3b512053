# R, mixtools and pango without root. From a clone:
#   conda env create -f environment.yml && conda activate mixreport
name: mixreport
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - r-mixtools
  - r-nlme
  - r-flexmix
  - r-mvtnorm
  - rpy2
  - pango
  - fonts-conda-ecosystem
  - pip:
      - .
