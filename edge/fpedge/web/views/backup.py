"""Download a backup. A new recovery phrase is shown first, and takes effect with the download."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import render_template, request, send_file
from flask.typing import ResponseReturnValue as Reply

from fpedge.admin.backup import back_up
from fpedge.errors import InputError
from fpedge.store import phrase
from fpedge.store.settings import LAST_BACKUP, RECOVERY_KEY
from fpedge.web.owner import location, owner, say, warn


@owner.get("/backup")
def backup() -> Reply:
    last, has_phrase = location().read(
        lambda store: (store.setting(LAST_BACKUP), bool(store.setting(RECOVERY_KEY)))
    )
    return render_template("backup.html", last=last, has_phrase=has_phrase)


@owner.post("/backup/phrase")
def show_phrase() -> Reply:
    return render_template("phrase.html", phrase=phrase.new_phrase())


@owner.post("/backup")
def download_backup() -> Reply:
    shown = request.form.get("phrase")
    if shown and "written" not in request.form:
        raise InputError("write the phrase down first, and tick that you have.")
    if not (shown or location().read(lambda store: store.setting(RECOVERY_KEY))):
        raise InputError("the first backup needs a recovery phrase. Make one first.")
    with TemporaryDirectory() as folder:
        file = Path(folder, f"fpedge-{date.today()}.backup")
        lost = back_up(location(), file, lambda *_: None, shown_phrase=shown)
        response = send_file(file.open("rb"), as_attachment=True, download_name=file.name)
        response.content_length = file.stat().st_size
    if lost:
        warn(f"The backup lacks what is damaged: {'; '.join(lost)}. See Health.")
    say(f"Made the backup {file.name}. Keep it somewhere other than the door.")
    return response
