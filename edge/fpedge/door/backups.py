"""Backups on a schedule."""

import re
from datetime import datetime
from pathlib import Path

from fpedge.admin.backup import back_up
from fpedge.door.config import Backups
from fpedge.errors import FpedgeError
from fpedge.store import Location
from fpedge.store.settings import LAST_SCHEDULED_BACKUP, RECOVERY_KEY


def back_up_if_due(location: Location, plan: Backups) -> None:
    folder = Path(plan.folder)
    with location.open() as store:
        if not store.setting(RECOVERY_KEY):
            raise FpedgeError("there is no recovery phrase yet. Run `fpedge backup FILE` once.")
        now, last = store.now.time, store.setting(LAST_SCHEDULED_BACKUP)
        prefix = f"fpedge-{store.name}-"
    if last and 0 <= (now - datetime.fromisoformat(last)).total_seconds() < plan.hours * 3600:
        return
    if not folder.is_dir():  # making it would put the backups on the card that they are to outlive
        raise FpedgeError(f"{folder} is missing. Mount it, or change `backup.folder`.")
    # Numbered, since a wrong clock must not make the newest look the oldest.
    pattern = re.compile(rf"{prefix}(\d+)-[\d-]+\.backup")
    ours = sorted((int(m[1]), p) for p in folder.iterdir() if (m := pattern.fullmatch(p.name)))
    file = folder / f"{prefix}{ours[-1][0] + 1 if ours else 1:05}-{now:%Y-%m-%d}.backup"
    lost = back_up(location, file, lambda *_: None)
    with location.open(write=True) as store:
        store.set_setting(LAST_SCHEDULED_BACKUP, now.isoformat())
    if lost:
        raise FpedgeError(f"it lacks {lost[0]}, so older ones are kept. Run `fpedge doctor`.")
    for _, old in ours[: max(len(ours) + 1 - plan.keep, 0)]:
        old.unlink()
