"""What every layer uses: geometry, threads, progress, folds, and a small neural network."""
