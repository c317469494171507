# Everything that the rules need. neuroddx itself comes from the copy that runs the workflow.
# The libraries come through pip, since conda-forge does not build all of them for this Python.
channels: [conda-forge]
dependencies:
  - python=3.15
  - dcm2niix
  - pip
  - pip:
      - filelock>=4.7.0
      - imbalanced-learn>=0.14.2
      - jinja2>=3.1.6
      - joblib>=1.6.0
      - lightgbm>=4.7.0
      - matplotlib>=3.11.2
      - nibabel>=5.5.0
      - nipype>=1.12.0
      - numba>=0.68.1
      - numpy>=2.5.5
      - openpyxl>=3.1.5
      - optuna>=5.1.0
      - pandas>=3.1.2
      - pillow>=13.1.0
      - pooch>=1.9.0
      - pydantic>=2.14.4
      - pyyaml>=6.0.5
      - scikit-learn>=1.9.1
      - scipy>=1.18.1
      - SimpleITK>=2.6.0
      - threadpoolctl>=3.8.0
