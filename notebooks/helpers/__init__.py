"""What the notebooks need beside siolib: figures, tables, baselines and simulated worlds."""
