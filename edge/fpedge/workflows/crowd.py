"""Enrol a folder of people: every core prepares fingers, and the store takes them in batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fpedge.cores import on_every_core
from fpedge.errors import FpedgeError, InputError
from fpedge.imaging.folders import images_in, label_of, visible_in
from fpedge.inference.loading import current_manifest, current_networks
from fpedge.names import clean_finger, clean_name, person_key
from fpedge.store import Site
from fpedge.workflows.enrol import Enrolment, Request, admit, prepare, require_count
from fpedge.workflows.roll import Roll
from fpedge.workflows.sample import Sample

BATCH = 64  # fingers; a door waits for the store while they are written

Entrant = tuple[Request, list[Path]]


def entrants_in(folder: Path, common: Request) -> list[Entrant]:
    """From NAME/IMAGE, NAME/FINGER/IMAGE or NAME_NUMBER.png."""
    found: dict[tuple[str, str], Entrant] = {}

    def note(name: str, finger: str, images: list[Path]) -> None:
        try:
            request = replace(common, user=clean_name(name), finger=clean_finger(finger))
        except InputError as error:
            raise InputError(f"{images[0]}: {error}") from error
        earlier = found.setdefault((person_key(request.user), request.finger), (request, []))[1]
        earlier += images

    for image in images_in(folder):
        note(label_of(image) or image.stem, common.finger, [image])
    for person in filter(Path.is_dir, visible_in(folder)):
        for place in (person, *filter(Path.is_dir, visible_in(person))):
            if images := images_in(place):
                note(person.name, common.finger if place == person else place.name, images)
    if not found:
        raise InputError(f"{folder} holds no images. Give each person a folder of them.")
    return list(found.values())


def enrol_all(
    site: Site, entrants: Sequence[Entrant], dpi: float | None
) -> Iterator[tuple[Request, Enrolment | FpedgeError]]:
    """A finger that is refused does not stop the rest. Each is yielded once it is on the disk."""

    def prepared(entrant: Entrant) -> Enrolment | FpedgeError:
        request, images = entrant
        try:
            require_count(len(images))
            samples: Mapping[str, Sample] = {str(path): Sample.read(path, dpi) for path in images}
            return prepare(request.user, request.finger, samples, current_manifest())
        except FpedgeError as error:
            return error

    current_networks()  # once, not in each process
    roll = None
    for done in range(0, len(entrants), BATCH):
        batch = entrants[done : done + BATCH]
        outcomes = on_every_core(prepared, batch, f"{done} of {len(entrants)} done; next")
        with site.open(write=True) as store:
            roll = roll or Roll(store)
            for number, outcome in enumerate(outcomes):
                try:
                    if isinstance(outcome, Enrolment):
                        outcomes[number] = admit(store, roll, batch[number][0], outcome)
                except FpedgeError as error:
                    outcomes[number] = error
        yield from zip((request for request, _ in batch), outcomes, strict=True)
