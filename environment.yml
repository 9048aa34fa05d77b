# conda env create -f environment.yml && conda activate siolib && make test VENV=
name: siolib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - arviz>=0.23
  - h5netcdf>=1.3
  - h5py>=3.11
  - jinja2>=3.1
  - joblib>=1.4
  - lazy-loader>=0.4
  - matplotlib-base>=3.8
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=2.2
  - scipy>=1.14
  - sympy
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - xarray>=2025.8
  # Notebooks
  - ipykernel
  - jupyterlab
  - jupytext
  - nbconvert
  - nbval
  - papermill
  - psutil
  # Checks
  - make
  - mpmath
  - mypy
  - polars
  - pyarrow
  - pytest
  - pytest-xdist
  - ruff
  - pip
  - pip:
      - chardet>=7.8 # conda-forge's is older
      - highspy>=1.16.1
      # This also brings the tools for the course and the site.
      - --editable .[dev]
