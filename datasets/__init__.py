"""The catalog of public data sets and the synthetic sample, installed as ``ilf_datasets``."""
