"""Python loads this in each process that a test starts. A deprecation that neuroddx's own code causes is an error."""

import warnings

# numba names the file that it compiles, where others name the calling module.
OURS = r"neuroddx(\.|$)|.*/workflow/neuroddx/"

for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module=OURS)
