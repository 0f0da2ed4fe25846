"""The rate of a serial module: found while it sleeps, and named by `doctor` if it is slow."""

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


def test_doctor_names_a_slow_reader_unless_its_rate_is_meant(cli, monkeypatch):
    def warnings():
        rows = cli("doctor", "--json").objects
        return [row["detail"] for row in rows if row["check"] == "speed"]

    socket = Socket()
    try:
        monkeypatch.setenv("FPEDGE_READER", f"{socket.path}?baud=57600")
        assert not warnings()
        monkeypatch.setenv("FPEDGE_READER", str(socket.path))
        assert warnings()
        with running_door(sockets=[socket]):
            (warning,) = warnings()
            assert cli(*warning.partition("Run: fpedge ")[2].split()).status == 0
            eventually(lambda: not warnings())
    finally:
        socket.unplug()
