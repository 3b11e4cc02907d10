"""Reads the reports and captures back with the programs that users will read them with."""
