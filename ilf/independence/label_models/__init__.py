"""Out-of-fold models of each label given the features, for the residual test."""
