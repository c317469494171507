# A small simulated cohort at coarse settings. Do not copy these for real scans.
simulate:
  people: {SMC: 10, AD: 6, FTLD: 6, DLB: 4, VaD: 4}
  patients: [AD, FTLD, VaD]
output: ../results/demo
classes: {control: SMC, vascular: VaD}
atlas: {library: builtin}
imaging: {resolution_mm: 2}
evaluation: {repeats: 1, folds: 3, search_steps: 0, leave_scanner_out: false}
