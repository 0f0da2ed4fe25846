"""Whose finger a sample shows, and whether they may enter, by the store as it now is."""

from dataclasses import replace
from functools import partial

from msgspec.structs import replace as replace_field

from fpedge.access.decision import Reason, decide
from fpedge.access.model import MAIN, Person
from fpedge.admin.changes import not_enrolled
from fpedge.door.attempts import Judgement
from fpedge.door.recorder import Recorder
from fpedge.errors import FpedgeError, LostError, ModelError
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.verifier import Verdict, surely_whose, verify, verify_top
from fpedge.store import Location, Repository, doors
from fpedge.store.contents import LOCKDOWN

DAMAGE_MAY_CAUSE = (Reason.UNREADABLE, Reason.OTHER_DOOR, Reason.OUTSIDE_SCHEDULE, Reason.LOCKDOWN)


class AccessCheck:
    """Each method is for `Location.read`, and changes nothing.

    With `who`, only they can match. With no `outputs`, the door has only the one that is asked for.
    """

    def __init__(
        self, location: Location, recorder: Recorder, who: str | None, outputs: tuple[str, ...]
    ) -> None:
        self._recorder, self._outputs = recorder, outputs
        self._only = location.read(partial(_key_of, who)) if who else None
        self.searcher = location.read(partial(Searcher, person=self._only))

    def follow(self, store: Repository) -> None:
        self.searcher.follow(store)
        self._recorder.follow(store)

    def image(self, sample: Sample, output: str, store: Repository) -> Judgement:
        self.follow(store)
        return self._apply_rules(verify(sample, self.searcher), output, store)

    def touch(self, sample: Sample, output: str, store: Repository) -> Judgement:
        """As `image`, and with whoever left residue by it."""
        judgement = self.image(sample, output, store)
        toucher = surely_whose(sample, self.searcher, judgement.verdict)
        if self._only and not toucher:
            toucher = surely_whose(sample, Searcher(store))
        return replace(judgement, toucher=toucher)

    def top(self, sample: Sample, output: str, store: Repository) -> Judgement | None:
        """Of the first rows of a frame, if they match."""
        self.follow(store)
        verdict = verify_top(sample, self.searcher)
        return self._apply_rules(verdict, output, store) if verdict else None

    def duress_in(self, sample: Sample, store: Repository) -> Judgement | None:
        """Of a duress finger anywhere in the frame, even beside another."""
        self.follow(store)
        found = self.searcher.candidates(sample) if len(sample.template.rows) else []
        shown = (Verdict("match", *one) for one in found if one.score >= self.searcher.threshold)
        judgements = (self._apply_rules(verdict, MAIN, store) for verdict in shown)
        return next((judgement for judgement in judgements if judgement.duress), None)

    def with_pin(self, earlier: Judgement, store: Repository) -> Judgement | None:
        """Of someone who has typed their PIN; None if that or their finger is gone since."""
        assert earlier.person
        person, record = store.person(earlier.person.key), earlier.verdict.record
        if not person or person.pin != earlier.person.pin:
            return None
        if record and ((held := store.record(record.key)) and held.templates) != record.templates:
            return None
        return self._decide(earlier.verdict, person, earlier.output, True, store)

    def _apply_rules(self, verdict: Verdict, output: str, store: Repository) -> Judgement:
        if not verdict.record:
            problem = self._problem(store) if verdict.result == "no-match" else None
            return Judgement(verdict, problem=problem)
        person = store.person(verdict.record.person)
        assert person  # whoever has a finger is a person, if only one whose limits are lost
        return self._decide(verdict, person, output, False, store)

    def _decide(
        self, verdict: Verdict, person: Person, output: str, pin: bool, store: Repository
    ) -> Judgement:
        finger = verdict.record.finger if verdict.record else None
        credential = person.credential(finger, output, pin)
        door = doors.door_state(store, self._outputs or (output,))
        if self._recorder.is_waiting(LOCKDOWN):
            door = replace_field(door, lockdown=True)
        decision = decide(person, credential, store.rules(), door, store.now)
        problem = self._problem(store) if decision.reason in DAMAGE_MAY_CAUSE else None
        return Judgement(verdict, person, decision, problem=problem, output=credential.output)

    def _problem(self, store: Repository) -> FpedgeError | None:
        try:
            store.require_whole()
            self.searcher.require_networks()
        except (LostError, ModelError) as error:
            return error
        return None


def _key_of(who: str, store: Repository) -> str:
    if not store.fingers_of((person := store.require_person(who)).key):
        raise not_enrolled(person, None)
    return person.key
