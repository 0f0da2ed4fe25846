"""All that the display says. The English is here, and is the key to each gettext catalogue."""

from enum import StrEnum
from pathlib import Path

from fpedge.errors import InputError

ENGLISH = "en"
CATALOGUES = Path(__file__).with_name("locale")


class Text(StrEnum):
    TOUCH = "Touch the sensor"
    OR_TYPE = "Or type your number, then press Enter."
    WELCOME = "Welcome, {name}"
    WELCOME_UNNAMED = "Welcome"
    DONE = "Done"
    NOT_NOW = "Not now"
    NOT_RECOGNISED = "Not recognised"
    TRY_AGAIN = "Try again"
    ANOTHER_TOUCH = "Try again, or use another finger."
    RING = "Please ring the bell."
    ASK = "Ask whoever looks after this door."
    WAIT = "Please wait"
    WAIT_SECONDS = "Try again in {seconds} s."
    WAIT_MINUTES = "Try again in {minutes} min."
    OUT_OF_ORDER = "Out of order"
    USE_KEY = "Use your key."
    OPEN = "The door is open"
    COME_IN = "Please come in."
    LOCKED_DOWN = "Locked down"
    NO_ENTRY = "This door is closed to most people for now."

    TYPE_PIN = "Type your PIN"
    TYPE_NUMBER = "Type your number"
    THEN_ENTER = "Then press Enter."
    WRONG_PIN = "That was not right"
    START_AGAIN = "Please start again."
    ENTER = "Enter"
    CLEAR = "Clear"
    KEYPAD = "Keypad"
    TYPED = "Digits typed: {count}"
    KEY_LOST = "A key was missed. Please start again."
    NOT_PAIRED = "The keypad is not set up yet."
    PAIRED = "This display is paired."
    LINK_REFUSED = "That link is used up or out of date."
    BELL = "Ring the bell"
    RUNG = "The bell has rung"
    WAIT_HERE = "Please wait here."

    PRESS_FLAT = "Press the finger flat, without sliding."
    ONE_FINGER = "Use one finger alone."
    CLEAN = "Wipe the sensor."
    LIFT_AND_TOUCH = "Lift the finger, and touch again."
    WET = "Dry the finger, and press more lightly."
    DRY = "Press harder, or breathe on the finger."
    MORE_FINGER = "Lay more of the finger on the sensor."
    MIDDLE = "Place the finger in the middle of the sensor."
    UP = "Place the finger a little further up."
    DOWN = "Place the finger a little further down."
    ASIDE = "Place the finger a little to one side."
    FURTHER = "Place the finger a little further to the same side."
    ACROSS = "Place the finger a little to the other side."
    NEARER = "Place the finger nearer to where it lay before."

    ENROLLING = "Enrolling {name}"
    ENROLLING_UNNAMED = "Enrolling a finger"
    OTHERS_WAIT = "Everyone else: please wait."
    TOUCH_NOW = "Touch the sensor."
    HOLD_STILL = "Hold still."
    LIFT = "Lift your finger."
    COVERED = "{percent}% of the finger covered"
    ENROLLED = "Enrolled: {name}"
    NOT_ENROLLED = "Not enrolled: {name}"
    NOT_ENROLLED_UNNAMED = "Not enrolled"
    STOPPED = "The enrolment was stopped."
    NO_TOUCH = "No finger came in time."
    UNREADABLE = "The finger could not be read. Try another one."
    NOT_ONE_FINGER = "The touches did not fit together. Use the same finger each time."
    FINGER_TAKEN = "That finger is enrolled already. Use another one."
    SENSOR_FAILED = "The sensor stopped working."
    ASK_ENROLLER = "Ask whoever is enrolling you."
    TRY_IT = "Now try it: lift the finger, and touch again."


def languages() -> list[str]:
    return [ENGLISH, *sorted(path.stem for path in CATALOGUES.glob("*.po"))]


class Catalogue:
    """The texts in one language. One that is not translated stays English."""

    def __init__(self, language: str) -> None:
        if language not in languages():
            raise InputError(f"`page.language` is {language!r}. Use {', '.join(languages())}.")
        self.language = language
        self._translated: dict[str, str] = {}
        if language != ENGLISH:
            import polib

            entries = polib.pofile(str(CATALOGUES / f"{language}.po")).translated_entries()
            self._translated = {entry.msgid: entry.msgstr for entry in entries}

    def __call__(self, text: Text, **values: object) -> str:
        return self._translated.get(text, text.value).format(**values)
