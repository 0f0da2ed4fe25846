"""The port of a `sim:` reader, whose module is touched over and over with one generated finger."""

from contextlib import ExitStack

from fpedge.synthetic.samples import endless_touches
from fpedge_sensors.simulators import simulate
from fpedge_sensors.spec import SIMULATED_FINGER
from fpedge_sensors.uart.line import Line


class SimulatedLine(Line):
    """Its module runs until the line is closed."""

    def __init__(self, model: str) -> None:
        with ExitStack() as on_failure:
            self._module = simulate(model, endless_touches(SIMULATED_FINGER))
            on_failure.enter_context(self._module)
            super().__init__(self._module.port)
            on_failure.pop_all()

    def close(self) -> None:
        super().close()
        self._module.close()
