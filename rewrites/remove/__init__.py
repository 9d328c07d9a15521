"""Rules that remove ops which need not run."""
