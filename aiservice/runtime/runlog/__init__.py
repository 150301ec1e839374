"""Runs that outlive their callers: the log of their events, its readers, and who takes them over."""
