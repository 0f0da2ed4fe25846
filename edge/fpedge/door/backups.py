"""Backups on a schedule."""

import re
from datetime import datetime
from pathlib import Path

from fpedge.door.config import Backups
from fpedge.errors import FpedgeError
from fpedge.store import Site, backup
from fpedge.store.clock import Clock
from fpedge.workflows.safekeeping import back_up

LAST = "last scheduled backup"


def back_up_if_due(site: Site, plan: Backups) -> None:
    folder = Path(plan.folder)
    with site.open() as store:
        if not store.fact(backup.RECIPIENT):
            raise FpedgeError("there is no recovery phrase yet. Run `fpedge backup FILE` once.")
        now, last, prefix = Clock.of(store).now().time, store.fact(LAST), f"fpedge-{store.name}-"
    if last and 0 <= (now - datetime.fromisoformat(last)).total_seconds() < plan.hours * 3600:
        return
    if not folder.is_dir():  # making it would put the backups on the card that they are to outlive
        raise FpedgeError(f"{folder} is missing. Mount it, or change `backup.folder`.")
    # Numbered, since a wrong clock must not make the newest look the oldest.
    pattern = re.compile(rf"{prefix}(\d+)-[\d-]+\.backup")
    ours = sorted((int(m[1]), p) for p in folder.iterdir() if (m := pattern.fullmatch(p.name)))
    file = folder / f"{prefix}{ours[-1][0] + 1 if ours else 1:05}-{now:%Y-%m-%d}.backup"
    lost = back_up(site, file, lambda *_: None)
    with site.open(write=True) as store:
        store.keep(LAST, now.isoformat())
    if lost:
        raise FpedgeError(f"it lacks {lost[0]}, so older ones are kept. Run `fpedge doctor`.")
    for _, old in ours[: max(len(ours) + 1 - plan.keep, 0)]:
        old.unlink()
