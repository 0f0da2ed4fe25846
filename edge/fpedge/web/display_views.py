"""The display at the door, which is served on loopback only."""

from contextlib import suppress
from dataclasses import asdict, replace

import msgspec
from flask import Blueprint, abort, current_app, render_template, request
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue as Reply

from fpedge import __version__
from fpedge.admin import display_key
from fpedge.door.config import Config
from fpedge.door.display_texts import Text
from fpedge.errors import StoreError
from fpedge.web.display_keys import KeyOrder, Press
from fpedge.web.owner import shared

KEY_HEADER = "X-Display-Key"  # not a cookie, which every port of this host would be sent
ACTOR = "the display"

display = Blueprint("display", __name__)


class Code(msgspec.Struct):
    code: str


@display.record
def keep_key_order(setup: BlueprintSetupState) -> None:
    setup.app.extensions["display keys"] = KeyOrder()


@display.get("/")
def screen() -> Reply:
    service = shared().service
    return render_template(
        "display.html",
        name=service.config.name,
        say=service.display.say,
        Text=Text,
        has_keypad=_has_keypad(service.config),
        has_bell=_has_bell(service.config),
        layout=_layout(service.config),
    )


@display.get("/state")
def state() -> Reply:
    service = shared().service
    message = service.message()
    if message.unnamed and not _may_see_names():
        message = replace(message, title=message.unnamed)
    return asdict(message) | {"layout": _layout(service.config)}


@display.post("/display/pair")
def pair() -> Reply:
    location = replace(shared().service.location, actor=ACTOR)
    if not (key := display_key.finish_pairing(location, _sent(Code).code)):
        abort(403, "That code is used up or out of date.")
    return {"key": key}


@display.get("/display/paired")
def paired() -> Reply:
    _require_paired()
    return "", 204


@display.post("/display/key")
def key() -> Reply:
    if not _has_keypad(shared().service.config):
        abort(404)
    _require_paired()
    order: KeyOrder = current_app.extensions["display keys"]
    if not order.pass_on(_sent(Press), shared().service.keypad.press):
        abort(409, "A key is missing before this one.")
    return "", 204


@display.post("/display/bell")
def bell() -> Reply:
    service = shared().service
    if not _has_bell(service.config):
        abort(404)
    service.controller.ring(service.config.name)
    service.display.show_bell()
    return "", 204


def _is_paired() -> bool:
    key = request.headers.get(KEY_HEADER, "")
    return display_key.is_display_key(shared().service.location, key)


def _require_paired() -> None:
    if not _is_paired():
        abort(403, "This browser is not the paired display.")


def _may_see_names() -> bool:
    """Every program on the device can reach the display, and the log is not theirs to read."""
    with suppress(StoreError, OSError):  # the visitor must still be told to come in
        return shared().service.config.page.show_names or _is_paired()
    return False


def _sent[T](kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        abort(400, "That is not what the display sends.")  # it may hold a digit: do not quote it


def _has_keypad(config: Config) -> bool:
    return bool(config.keypad and config.keypad.display)


def _has_bell(config: Config) -> bool:
    return bool(config.bell and config.bell.display)


def _layout(config: Config) -> str:
    """All that the page is built from. When it changes, the page loads itself again."""
    parts = __version__, config.name, config.page.language, _has_keypad(config), _has_bell(config)
    return " ".join(map(str, parts))
