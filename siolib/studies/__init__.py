"""What only a case study needs: data loaders, simulated markets and baselines."""
