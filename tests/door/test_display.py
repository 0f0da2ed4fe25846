"""What the display says, and that each language can say all of it."""

from string import Formatter
from types import SimpleNamespace

import polib
import pytest

from fpedge import InputError
from fpedge.access.model import Person
from fpedge.door import display as module
from fpedge.door.attempts import Attempt
from fpedge.door.display import Display, EnrolmentStopped
from fpedge.door.display_advice import advice_in
from fpedge.door.display_texts import CATALOGUES, Text, languages
from fpedge.errors import StoreError, UnusableCaptureError
from fpedge.fingerprints import guided_enrol
from fpedge.fingerprints.enrol import FingerTakenError, NotOneFingerError
from fpedge.fingerprints.touch import Prompt
from fpedge.fingerprints.verifier import Verdict
from fpedge.quality import assessment
from fpedge.quality.assessment import Quality
from fpedge_sensors.errors import NoFingerError, ReaderError


class Watched(Display):
    seconds = 0.0

    def monotonic(self):
        return self.seconds

    def now(self, mode="normal", enrolling=None, reader_works=True, asked=None):
        return self.message(mode, enrolling, reader_works, asked)

    def words(self, **how):
        message = self.now(**how)
        return f"{message.title} / {message.hint}"

    def answer(self, outcome, hint=None, **more):
        self.show_attempt(Attempt(outcome, Verdict("retry", hint=hint), "Door", **more))
        return self.words()


@pytest.fixture
def display(monkeypatch):
    monkeypatch.setattr(module, "time", made := Watched(has_bell=True))
    return made


@pytest.mark.parametrize("language", languages()[1:])
def test_no_text_or_placeholder_is_missing(language):
    def placeholders(text):
        return sorted(part[1:] for part in Formatter().parse(text) if part[1] is not None)

    entries = polib.pofile(str(CATALOGUES / f"{language}.po")).translated_entries()
    assert sorted(entry.msgid for entry in entries) == sorted(Text)
    for entry in entries:
        assert placeholders(entry.msgstr) == placeholders(entry.msgid), entry.msgstr


def test_a_language_is_chosen_by_its_code():
    assert Display("de").message("normal", None, True, None).title == "Finger auflegen"
    with pytest.raises(InputError, match=r"`page\.language` is 'german'\. Use en, de, es, fr"):
        Display("german")


def test_a_visitor_reads_no_command_setting_or_reason(display):
    assert display.answer("denied", "Access is denied: suspended.") == (
        "Not now / Please ring the bell."
    )
    assert "enroll" not in display.answer("unknown", "Nobody is here. Run `fpedge enroll` first.")
    assert display.answer("retry", assessment.NO_FINGER) == f"Try again / {Text.PRESS_FLAT}"
    assert (
        display.answer("opened", person=Person("key", "{name} & Ann")) == "Welcome, {name} & Ann / "
    )


def test_all_advice_on_a_finger_has_words_for_a_visitor():
    sentences = [
        one for one in vars(assessment).values() if isinstance(one, str) and one[-1:] == "."
    ]
    sentences.remove(assessment.__doc__)
    sentences += [*assessment.MOVE.values(), *guided_enrol.MOVES.values(), guided_enrol.APART]
    assert len(sentences) > 15
    assert [one for one in sentences if not advice_in(one)] == []


def test_a_pause_is_counted_down_from_the_failure_that_begins_it(display):
    assert display.answer("unknown", seconds=30) == "Please wait / Try again in 30 s."
    display.seconds = 18.5
    assert display.words() == "Please wait / Try again in 12 s."
    assert display.now(mode="held").title == "The door is open"
    display.seconds = 30
    assert display.now().title == "Touch the sensor"


def test_a_pause_of_pins_does_not_tell_fingers_to_wait(display):
    assert display.answer("wrong_pin", seconds=290) == "Please wait / Try again in 5 min."
    display.seconds = 5
    assert display.now().title == "Touch the sensor"


def test_how_the_door_is_shows_once_an_answer_has_been_read(display):
    display.answer("signal")
    assert display.now(mode="lockdown").title == "Done"
    display.seconds = 5
    assert display.now(mode="lockdown").title == "Locked down"
    assert display.words(reader_works=False) == "Out of order / Use your key."


def test_typing_replaces_the_last_answer_but_abandoned_digits_do_not(display):
    asked = SimpleNamespace(asks="number", typed=2)
    display.answer("unknown")
    message = display.now(asked=asked)
    assert (message.title, message.typed, message.label) == (
        "Type your number",
        2,
        "Digits typed: 2",
    )
    display.show_bell()
    assert display.now(asked=asked).title == "The bell has rung"


def test_an_enrolment_says_whose_it_is_where_to_touch_and_how_much_is_covered(display):
    display.answer("unknown")
    display.show_enrolment("Pat")
    assert display.now(enrolling="Pat").note == "Everyone else: please wait."
    aside = Quality(70, hint=assessment.CENTRE)
    display.show_enrolment("Pat", Prompt("judged", 0.3, "", aside, 0.42, guided_enrol.MOVES["up"]))
    for kind in ("place", "waiting"):
        display.show_enrolment("Pat", Prompt(kind))
    message = display.now(enrolling="Pat")
    assert (message.title, message.symbol, message.covered) == ("Enrolling Pat", "up", 0.42)
    assert (message.hint, message.label) == (
        f"Touch the sensor. {Text.UP}",
        "42% of the finger covered",
    )

    wet = Quality(20, hint=assessment.WIPE)
    display.show_enrolment("Pat", Prompt("judged", 0.3, "", wet, 0.42, guided_enrol.MOVES["up"]))
    assert Text.WET in display.now(enrolling="Pat").hint
    display.end_enrolment("Pat", None)
    assert display.words() == f"Enrolled: Pat / {Text.TRY_IT}"
    display.show_enrolment("Pat")
    assert display.now(enrolling="Pat").covered is None


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (EnrolmentStopped, Text.STOPPED),
        (NoFingerError, Text.NO_TOUCH),
        (UnusableCaptureError, Text.UNREADABLE),
        (NotOneFingerError, Text.NOT_ONE_FINGER),
        (FingerTakenError, Text.FINGER_TAKEN),
        (ReaderError, Text.SENSOR_FAILED),
        (StoreError, Text.ASK_ENROLLER),
    ],
)
def test_a_failed_enrolment_says_why(display, kind, reason):
    display.end_enrolment("Pat", kind("Run `fpedge doctor`."))
    assert display.words() == f"Not enrolled: Pat / {reason}"
