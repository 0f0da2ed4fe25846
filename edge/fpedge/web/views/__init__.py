"""The pages of the owner's view. Each module adds its routes to `web.owner.owner`."""

from fpedge.web.views import (  # noqa: F401
    accounts,
    backup,
    door,
    enrolment,
    groups,
    health,
    holidays,
    home,
    log,
    login,
    people,
    person,
    roster,
    schedules,
    tokens,
)
