"""What every family uses: truncated normals, cones' probabilities, HMC and diagnostics."""
