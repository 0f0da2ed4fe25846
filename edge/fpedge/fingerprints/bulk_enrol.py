"""Read a folder of people's images, and make their records on every core."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fpedge.access.names import clean_name, fold_name
from fpedge.errors import FpedgeError, InputError
from fpedge.fingerprints.enrol import Enrolment, prepare, require_count
from fpedge.fingerprints.sample import Sample
from fpedge.imaging.folders import SUFFIXES, label_of, visible_in
from fpedge.inference.loading import current_manifest, current_networks
from fpedge.recognition.finger_names import clean_finger
from fpedge.system.parallel import as_they_come

LAYOUT = "Use NAME/IMAGE, NAME/FINGER/IMAGE, NAME_NUMBER.png or NAME_FINGER_NUMBER.png."


@dataclass(frozen=True)
class FingerImages:
    name: str
    finger: str
    images: list[Path] = field(default_factory=list)


class Folder:
    """What a folder holds. Whatever does not fit its layout is named, and the rest is read."""

    def __init__(self, path: Path, usual_finger: str) -> None:
        self._usual_finger = usual_finger
        self._found: dict[tuple[str, str], FingerImages] = {}
        self.skipped: list[str] = []  # images and folders, each with its reason
        self.other_files: list[Path] = []  # that are not images
        images, people = self._listing(path)
        for image in images:
            self._add_loose(image)
        for person in people:
            images, fingers = self._listing(person)
            self._add(person, person.name, usual_finger, images)
            for finger in fingers:
                images, deeper = self._listing(finger)
                self._add(finger, person.name, finger.name, images)
                self.skipped += [f"{one}: it lies too deep. {LAYOUT}" for one in deeper]
        if not (self._found or self.skipped):
            raise InputError(f"{path} holds no images. Give each person a folder of them.")

    @property
    def fingers(self) -> list[FingerImages]:
        return list(self._found.values())

    def _listing(self, folder: Path) -> tuple[list[Path], list[Path]]:
        """Its images and its folders."""
        images, folders = [], []
        for path in visible_in(folder):
            if path.is_dir():
                folders.append(path)
            elif path.suffix.lower() in SUFFIXES:
                images.append(path)
            else:
                self.other_files.append(path)
        return images, folders

    def _add_loose(self, image: Path) -> None:
        name = label_of(image) or image.stem
        if "_" in image.stem and not image.stem.rpartition("_")[2].isdecimal():
            self.skipped.append(f"{image}: it does not end in a number. {LAYOUT}")
            return
        words = name.split("_")
        for count in (1, 2):  # `left-thumb`, or `left_thumb`
            if words[:-count] and _is_finger(finger := "_".join(words[-count:])):
                self._add(image, "_".join(words[:-count]), finger, [image])
                return
        self._add(image, name, self._usual_finger, [image])

    def _add(self, source: Path, name: str, finger: str, images: list[Path]) -> None:
        if not images:
            return
        try:
            new = FingerImages(clean_name(name), clean_finger(finger))
        except InputError as error:
            self.skipped.append(f"{source}: {error}")
        else:
            self._found.setdefault((fold_name(new.name), new.finger), new).images.extend(images)


def prepare_all(
    fingers: Sequence[FingerImages], dpi: float | None
) -> Iterator[Enrolment | FpedgeError]:
    """For each finger, its record, or why it has none."""

    def prepared(one: FingerImages) -> Enrolment | FpedgeError:
        try:
            require_count(len(one.images))
            samples = {str(path): Sample.read(path, dpi) for path in one.images}
            return prepare("", one.finger, samples, current_manifest())
        except FpedgeError as error:
            return error

    current_networks()  # once, not in each process
    return as_they_come(prepared, fingers, title=None)


def _is_finger(text: str) -> bool:
    try:
        clean_finger(text)
    except InputError:
        return False
    return True
