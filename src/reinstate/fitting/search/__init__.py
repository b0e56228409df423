"""Searching for each subject's best parameter values."""
