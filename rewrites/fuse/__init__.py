"""Rules that merge several ops into one."""
