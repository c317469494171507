# Your cohort. Until `subjects` or `bids` is set, `snakemake` runs the simulated demo instead.
# Paths are relative to this file. docs/configuration.md lists every setting.

# subjects: participants.tsv    # see participants.example.tsv; or  bids: FOLDER
output: ../results/cohort
label: diagnosis
# classes: {control: SMC, vascular: VaD}
protocol: standard              # quick, standard, tong2017 or lampe2022
atlas: {library: neuromorphometrics30}  # or builtin, or a folder
imaging: {resolution_mm: 1}
