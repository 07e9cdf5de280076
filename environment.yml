# Everything that tools/dev needs, CUDA included, for a machine where you are not root. Only the driver is missing.
#   conda env create -f environment.yml && conda activate ulpbench && tools/dev run
name: ulpbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cccl
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-cupti-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - benchmark
  - cli11
  - eigen
  - fmt
  - gmock
  - gtest
  - libzip
  - mpfr
  - nlohmann_json
  - python>=3.11
  - pip
