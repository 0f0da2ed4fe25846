"""From the advice and errors that are worded for an owner, to words for a visitor."""

from fpedge.door.display_texts import Text
from fpedge.errors import EnrolmentError, UnusableCaptureError
from fpedge.fingerprints import guided_enrol
from fpedge.fingerprints.enrol import FingerTakenError, NotOneFingerError
from fpedge.fingerprints.verifier import TWO_PEOPLE
from fpedge.quality import assessment
from fpedge_sensors.errors import NoFingerError, ReaderError


class EnrolmentStopped(EnrolmentError):
    """Whoever began an enrolment has cancelled it, or has left."""


# A sentence that is not listed is never shown.
ADVICE = {
    assessment.NO_FINGER: Text.PRESS_FLAT,
    assessment.TWO_FINGERS: Text.ONE_FINGER,
    TWO_PEOPLE: Text.ONE_FINGER,
    assessment.ONLY_RESIDUE: Text.CLEAN,
    assessment.CLEAN: Text.CLEAN,
    assessment.REPEATED: Text.LIFT_AND_TOUCH,
    assessment.WIPE: Text.WET,
    assessment.PRESS: Text.DRY,
    assessment.FLAT: Text.MORE_FINGER,
    assessment.MOVE["up"]: Text.UP,
    assessment.MOVE["down"]: Text.DOWN,
    assessment.CENTRE: Text.MIDDLE,
    guided_enrol.APART: Text.NEARER,
    guided_enrol.MOVES["up"]: Text.UP,
    guided_enrol.MOVES["down"]: Text.DOWN,
    guided_enrol.MOVES["aside"]: Text.ASIDE,
    guided_enrol.MOVES["further"]: Text.FURTHER,
    guided_enrol.MOVES["across"]: Text.ACROSS,
}
ARROWS = {
    Text.UP: "up",
    Text.DOWN: "down",
    **dict.fromkeys((Text.ASIDE, Text.FURTHER, Text.ACROSS), "sideways"),
}
FAILURES: dict[type[Exception], Text] = {  # the first that fits
    EnrolmentStopped: Text.STOPPED,
    UnusableCaptureError: Text.UNREADABLE,
    NotOneFingerError: Text.NOT_ONE_FINGER,
    FingerTakenError: Text.FINGER_TAKEN,
    NoFingerError: Text.NO_TOUCH,
    ReaderError: Text.SENSOR_FAILED,
}


def advice_in(sentences: str | None) -> Text | None:
    return next((text for known, text in ADVICE.items() if known in (sentences or "")), None)


def reason_for(error: Exception) -> Text:
    """Why an enrolment failed."""
    fitting = (text for kind, text in FAILURES.items() if isinstance(error, kind))
    return next(fitting, Text.ASK_ENROLLER)
