import pytest

import fpedge
from fpedge import testing


@pytest.fixture
def store():
    """The usual store, which `cli` uses too, with finger 0 enrolled as ada's."""
    with fpedge.open_store(create=True) as store:
        store.enroll("ada", testing.finger(0, 2))
        yield store


@pytest.fixture
def touch():
    """touch(n) is a new image of finger n, unlike any that was enrolled."""
    images = {}

    def next_of(number):
        if number not in images:
            images[number] = testing.touches(number)
            for _ in range(4):
                next(images[number])
        return next(images[number])

    return next_of
