"""What a scenario needs: brokers, programs, builds and patience.

A scenario is a function of a `Run`. It passes by returning and fails by raising. scripts/compat finds it in the
`SCENARIOS` list of `compat/<folder>/scenarios.py`.
"""

from compat.harness.broker import Broker
from compat.harness.process import Failure, Process
from compat.harness.run import Run, Scenario, check, check_equal

__all__ = ["Broker", "Failure", "Process", "Run", "Scenario", "check", "check_equal"]
