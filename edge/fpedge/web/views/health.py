"""The door's health, in `doctor`'s words, and the state of its site."""

from flask import render_template
from flask.typing import ResponseReturnValue as Reply

from fpedge.admin import doctor
from fpedge.admin.doctor import Finding
from fpedge.admin.door_status import status_of
from fpedge.door import diagnosis
from fpedge.store import Location, Repository
from fpedge.store.settings import STANDING
from fpedge.web.owner import location, owner, shared

GRAVEST_FIRST = ("fault", "warning", "ok")


@owner.get("/health")
def health() -> Reply:
    service = shared().service
    findings = [*diagnosis.check_running(service.status()), *shared().remembered(_check_slowly)]
    if problem := service.health.parts().get("card"):  # `doctor` learns of it from the store
        findings.append(Finding("card", "fault", problem))
    return render_template("health.html", findings=_in_order(findings))


@owner.post("/health")
def check_store() -> Reply:
    findings = [doctor.check_models(), *doctor.check_store(location())]
    return render_template("store_check.html", findings=_in_order(findings))


@owner.get("/site")
def site() -> Reply:
    def read(store: Repository) -> dict[str, object]:
        if not store.setting(STANDING).in_site:
            return {}
        from fpedge.admin.site import members

        found = members(store, shared().service.syncing.peer)
        statuses = {one.name: status_of(store, one.name) for one in found if not one.desk}
        return {"members": found, "statuses": statuses}

    return render_template("site.html", **location().read(read))


def _check_slowly(location: Location) -> list[Finding]:
    checks = diagnosis.check_device(location, shared().service.config)
    # A service that runs has claimed its pins.
    found = [one for one in checks if one.check != "pins"]
    return found + location.read(
        lambda store: [doctor.check_backup(store), *doctor.check_door_rules(store)]
    )


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: GRAVEST_FIRST.index(finding.status))
