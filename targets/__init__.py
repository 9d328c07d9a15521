"""Descriptions of hardware, and the one check of what it supports."""
