import pytest

from fakes.doors import Hands


@pytest.fixture
def hand(cli, finger):
    """Finger 1 is enrolled, as ann's."""
    assert cli("enroll", "ann", *finger(1)[:4]).status == 0
    return Hands()
