"""Measures callsight beside uftrace. Run it with ./dev bench."""
