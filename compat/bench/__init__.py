"""The benchmark that scripts/bench runs. docs/performance.md gives the method and the figures."""
