"""The display at the door, which is served on loopback only."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue as Reply

from fpedge.web.owner import shared

display = Blueprint("display", __name__)


@display.get("/")
def screen() -> Reply:
    return render_template("display.html")


@display.get("/state")
def state() -> Reply:
    return vars(shared().service.message())
