"""The Gaussian family: objectives with a full covariance, covariates and an effect per group."""
