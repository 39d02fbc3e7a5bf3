"""The Ray Data and Ray Train stages."""
