# ANTsPy has no build for neuroddx's Python and holds NumPy and SciPy back, so it runs here, as a separate process.
# Set NEURODDX_ANTS_PYTHON to this environment's bin/python.
channels: [conda-forge]
dependencies:
  - python=3.12
  - antspyx=0.6.3
