"""Cited research reports and coding races."""
