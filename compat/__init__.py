"""Stock clients and frameworks, run against a broker by scripts/compat."""
