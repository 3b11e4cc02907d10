"""Checks what `samefate migrate` writes, on a real Open vSwitch."""
