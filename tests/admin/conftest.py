import pytest


@pytest.fixture
def workshop(cli, finger, clock, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    clock("2027-01-04T10:00")
    cli("schedule", "days", "mon-fri 08:00-18:00")
    cli("schedule", "nights", "daily 22:00-02:00")
    cli("group", "Staff", "--every-door", "--schedule", "days")
    cli("group", "night", "--every-door", "--schedule", "nights")
    cli("enroll", "Zoë Smith", *finger(0)[:3], "--groups", "staff")
    cli("enroll", "ben", *finger(1)[:3], "--groups", "everywhere")
