"""A module that hears nothing until it is touched."""

from itertools import pairwise

import pytest

from fakes.doors import Hands, Socket, eventually, running_door
from fpedge_sensors.simulators import module
from fpedge_sensors.uart import ef01_link, probe
from fpedge_sensors.uart.line import Line


@pytest.mark.parametrize("was_awake", [True, False])
def test_a_silent_module_is_asked_at_its_rate_between_all_others(
    cli, finger, monkeypatch, was_awake
):
    cli("enroll", "ann", *finger(1)[:4])
    rates, set_baud, socket = [], Line.set_baud, Socket()
    monkeypatch.setattr(Line, "set_baud", lambda *call: (rates.append(call[1]), set_baud(*call)))
    monkeypatch.setattr(ef01_link, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(module, "WAKING_TOUCH", 20)
    monkeypatch.setattr(probe, "ROUNDS", probe.ROUNDS[:1])
    socket.module.baud, socket.module.faults.standby = 115200, not was_awake
    try:
        with running_door(sockets=[socket]) as door:
            socket.module.faults.standby = True
            eventually(lambda: door.problem("reader socket"))
            rates.clear()
            eventually(lambda: 38400 in rates)
            asked = [n for n, rate in enumerate(rates) if rate == 115200]
            assert max(b - a for a, b in pairwise([-1, *asked])) <= (2 if was_awake else 3)
            assert door.touch(Hands()(1)) == "opened"
    finally:
        socket.unplug()
