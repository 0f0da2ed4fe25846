"""Whose finger a sample shows, and whether they may enter, by the store as it now is."""

from dataclasses import replace
from functools import partial

from fpedge.access.decision import Reason, decide
from fpedge.admin.changes import not_enrolled
from fpedge.door.attempts import Judgement
from fpedge.door.recorder import Recorder
from fpedge.errors import FpedgeError, LostError, ModelError
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.search import Searcher
from fpedge.fingerprints.verifier import Verdict, surely_whose, verify, verify_top
from fpedge.store import Location, Repository
from fpedge.store.settings import STANDING

DAMAGE_MAY_CAUSE = (Reason.UNREADABLE, Reason.OTHER_DOOR, Reason.OUTSIDE_SCHEDULE)


class AccessCheck:
    """Each method is for `Location.read`, and changes nothing. With `who`, only they can match."""

    def __init__(self, location: Location, recorder: Recorder, who: str | None) -> None:
        self._recorder = recorder
        self._only = location.read(partial(_key_of, who)) if who else None
        self.searcher = location.read(partial(Searcher, person=self._only))

    def follow(self, store: Repository) -> None:
        self.searcher.follow(store)
        self._recorder.follow(store)

    def image(self, sample: Sample, store: Repository) -> Judgement:
        self.follow(store)
        return self._apply_rules(verify(sample, self.searcher), store)

    def touch(self, sample: Sample, store: Repository) -> Judgement:
        """As `image`, and with whoever left residue by it."""
        judgement = self.image(sample, store)
        toucher = surely_whose(sample, self.searcher, judgement.verdict)
        if self._only and not toucher:
            toucher = surely_whose(sample, Searcher(store))
        return replace(judgement, toucher=toucher)

    def top(self, sample: Sample, store: Repository) -> Judgement | None:
        """Of the first rows of a frame, if they match."""
        self.follow(store)
        verdict = verify_top(sample, self.searcher)
        return self._apply_rules(verdict, store) if verdict else None

    def duress_in(self, sample: Sample, store: Repository) -> Judgement | None:
        """Of a duress finger anywhere in the frame, even beside another."""
        self.follow(store)
        found = self.searcher.candidates(sample) if len(sample.template.rows) else []
        shown = (Verdict("match", *one) for one in found if one.score >= self.searcher.threshold)
        judgements = (self._apply_rules(verdict, store) for verdict in shown)
        return next((judgement for judgement in judgements if judgement.duress), None)

    def _apply_rules(self, verdict: Verdict, store: Repository) -> Judgement:
        if not verdict.record:
            problem = self._problem(store) if verdict.result == "no-match" else None
            return Judgement(verdict, problem=problem)
        person = store.person(verdict.record.person)
        assert person  # whoever has a finger is a person, if only one whose limits are lost
        credential, door = person.credential(verdict.record.finger), store.setting(STANDING)
        decision = decide(person, credential, *store.rules(), door.door_state, store.now)
        problem = self._problem(store) if decision.reason in DAMAGE_MAY_CAUSE else None
        return Judgement(verdict, person, decision, problem=problem)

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
