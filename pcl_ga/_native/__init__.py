"""Compiled modules, built from ext/. They trust their callers to have validated the arrays."""
