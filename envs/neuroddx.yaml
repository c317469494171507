# Everything that the rules need. neuroddx itself comes from the copy that runs the workflow.
channels: [conda-forge]
dependencies:
  - python=3.11
  - dcm2niix
  - filelock>=3.16
  - imbalanced-learn>=0.14
  - jinja2>=3.1
  - jsonschema>=4.20
  - lightgbm>=4.5
  - matplotlib-base>=3.10
  - nibabel>=5.3
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - optuna>=4.0
  - pandas>=2.2
  - pillow>=10.1
  - pooch>=1.8
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.13
  - pip
  - pip:
      - nipype>=1.9
      - SimpleITK>=2.4
