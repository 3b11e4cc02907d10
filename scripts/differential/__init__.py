"""Checks samefate against a private Open vSwitch, on random pipelines. See docs/testing.md."""
