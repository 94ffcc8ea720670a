"""Rates findings: the weakness, its CVSS score, who can reach it, and the remedy."""
