"""One person's page: diagnosis, volumes and QC."""
