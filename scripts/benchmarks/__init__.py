"""The parts of scripts/bench: one module for each table that it prints."""
