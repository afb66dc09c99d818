"""Plumbing: errors and warnings, text, compiling, threads and files."""
