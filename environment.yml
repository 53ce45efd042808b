# conda env create -f environment.yml && conda activate scheduling-toolkit
name: scheduling-toolkit
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - anywidget>=0.9.13
  - click>=8.2
  - cloudpickle>=3.0
  - ipywidgets>=8.1.2
  - jinja2>=3.1
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - msgspec>=0.19
  - nbconvert>=7.16
  - nbformat>=5.10
  - numpy>=2.0
  - pandas>=2.2.2
  - plotly>=6.1.1
  - pooch>=1.8
  - pyyaml>=6.0.1
  - rich>=13.7
  - scipy>=1.15
  - tqdm>=4.66
  - pip
  - pip:
      - -e .[dask,devices,dev]
