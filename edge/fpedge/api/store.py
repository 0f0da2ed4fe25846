"""`open_store`: enrol, verify and manage people from a program, as the commands do."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack
from weakref import WeakSet

from fpedge.access.model import MAIN
from fpedge.admin.enrolment import Request, checked, enrol, enrol_at
from fpedge.admin.locating import Named, PathName, prepare
from fpedge.admin.site_sync import pass_on_changes
from fpedge.api import arguments
from fpedge.api.answers import Answer
from fpedge.api.arguments import Settings, changes_in, optional
from fpedge.api.connection import Connection, store_errors
from fpedge.api.door import Door
from fpedge.api.guided import GuidedEnrolment
from fpedge.api.impressions import read_samples
from fpedge.api.log import Log
from fpedge.api.people import Enrolled, People
from fpedge.api.readers import ReaderSource, reader_for
from fpedge.api.rules import Groups, Holidays, Schedules
from fpedge.api.verifying import PinSource, TouchRequest, Verifying
from fpedge.door.requests import known_output
from fpedge.errors import InputError, StoreError
from fpedge.fingerprints.enrol import MOST_IMPRESSIONS
from fpedge.fingerprints.sample import Sample
from fpedge.fingerprints.touch import Guide, show_outcome
from fpedge.imaging.files import ImageSource
from fpedge.store import Location, log
from fpedge_sensors import Reader


def open_store(
    folder: PathName | None = None,
    create: bool = False,
    *,
    passphrase: str | None = None,
    key_file: PathName | None = None,
    config: PathName | None = None,
    actor: str | None = None,
    learn: bool = True,
) -> Store:
    """The store in `folder`, or else the one that commands use. Close it, or use `with`.

    `actor` is what the log calls this program. With `learn`, a sure match is kept as a new view.
    """
    actor = optional(arguments.name, actor)
    with store_errors():
        named = Named.of(_path(folder), _path(config), _path(key_file)).absolute()
        location = named.location(_no_passphrase, optional(arguments.text, passphrase))
        location = replace(location, actor=actor or location.actor, if_absent="error")
        if not location.exists():
            _create(location, arguments.flag(create))
        prepare(location)  # it also shows that the key fits
    return Store(Connection(location, named), actor or "verify", arguments.flag(learn))


class Store:
    """An open store. Any thread may use it, and each call sees what others have changed."""

    def __init__(self, connection: Connection, where: str, learn: bool) -> None:
        self._connection, self._verifying = connection, Verifying(connection, where, learn)
        self._enrolments = WeakSet[GuidedEnrolment]()
        self.folder = connection.location.folder
        self.people, self.log = People(connection), Log(connection)
        self.groups, self.schedules = Groups(connection), Schedules(connection)
        self.holidays, self.door = Holidays(connection), Door(connection)

    def enroll(
        self,
        name: str,
        images: Iterable[ImageSource] | ImageSource,
        finger: str = "right-index",
        *,
        replace: bool = False,
        consent: str | None = None,
        dpi: float | None = None,
        **settings: Unpack[Settings],
    ) -> Enrolled:
        """Enrol one finger from 1 to 16 images of it. Someone new is added."""
        self._connection.require_open()
        request = _request(name, finger, replace, consent, settings)
        samples = read_samples(images, dpi)
        with self._connection.changing() as location:
            return Enrolled.of(enrol(location, request, samples), location)

    def enroll_guided(
        self,
        name: str,
        reader: ReaderSource = None,
        finger: str = "right-index",
        *,
        replace: bool = False,
        consent: str | None = None,
        touches: int | None = None,
        timeout: float = 30,
        **settings: Unpack[Settings],
    ) -> GuidedEnrolment:
        """The steps of an enrolment at a reader, which starts when the first is asked for."""
        connection, timeout = self._connection, arguments.seconds(timeout)
        if touches is not None:
            arguments.whole_number(touches, 1, MOST_IMPRESSIONS)
        with connection.reading() as location:  # a refusal should come before the touches
            request = checked(location, _request(name, finger, replace, consent, settings))

        def enrol_guided(guide: Guide) -> Enrolled:
            with (
                connection.changing() as location,
                reader_for(location, reader, request.name) as opened,
            ):
                enrolled = enrol_at(opened, location, request, guide, touches, timeout)
                show_outcome(opened, accepted=True)
                return Enrolled.of(enrolled, location)

        self._enrolments.add(steps := GuidedEnrolment(enrol_guided, timeout))
        return steps

    def verify(
        self,
        image: ImageSource,
        dpi: float | None = None,
        *,
        user: str | None = None,
        pin: str | None = None,
        output: str = MAIN,
    ) -> Answer:
        """Whose finger the image shows, and whether they may pass `output` now. No lock moves."""
        self._connection.require_open()
        user, pin = optional(arguments.name, user), optional(arguments.text, pin)
        output = self._output(output)
        return self._verifying.image(Sample.read(image, dpi), user, pin, output)

    def verify_touch(
        self,
        reader: ReaderSource = None,
        *,
        user: str | None = None,
        pin: PinSource = None,
        output: str = MAIN,
        timeout: float | None = 30,
        early: Callable[[Answer], object] = lambda _: None,
    ) -> Answer:
        """As `verify`, for the next touch at a reader.

        If `pin` is a function, it is called only when a PIN is needed. If the first rows of the
        image leave no doubt, another thread calls `early` at once.
        """
        self._connection.require_open()
        request = TouchRequest(
            optional(arguments.name, user),
            pin if callable(pin) else optional(arguments.text, pin),
            self._output(output),
            optional(arguments.seconds, timeout),
            arguments.function(early),
        )
        return self._verifying.touch(reader, request)

    @contextmanager
    def reader(self, spec: str | os.PathLike[str] | None = None) -> Iterator[Reader]:
        """Keep a reader open for several calls. A running service does without it meanwhile."""
        self._connection.require_open()
        with reader_for(self._connection.location, spec) as reader:
            try:
                yield reader
            finally:  # the service must know of the last touch before it meets its residue
                self._connection.writer.try_to_write()

    @property
    def site_problem(self) -> str | None:
        """Why the last change may not have reached every door of the site, if it may not."""
        return self._connection.site_problem

    def sync(self) -> str | None:
        """Exchange changes with the site again, and return `site_problem`."""
        self._connection.require_open()
        with store_errors():
            self._connection.site_problem = pass_on_changes(self._connection.location)
        return self.site_problem

    def close(self) -> None:
        """Cancel any guided enrolment, and write what the log still lacks."""
        for steps in list(self._enrolments):
            steps.cancel()
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _output(self, typed: str) -> str:
        """A misspelt one must not pass for an output that every group for every door allows."""
        connection = self._connection
        with store_errors():
            return known_output(connection.location, connection.named, arguments.name(typed))


def _request(
    name: str, finger: str, replace: bool, consent: str | None, settings: Settings
) -> Request:
    return Request(
        arguments.name(name),
        arguments.finger(finger),
        arguments.flag(replace),
        optional(arguments.text, consent),
        changes_in(settings),
    )


def _path(given: object) -> Path | None:
    """An empty one, as from a variable that is not set, must not select the real store."""
    if given is None:
        return None
    if not (isinstance(given, str | os.PathLike) and given) or "\0" in str(given):
        raise InputError(f"{given!r} is not a path. Give one, or None for the usual one.")
    return Path(given)


def _no_passphrase() -> str:
    raise StoreError("the store needs its passphrase. Pass passphrase=, or set FPEDGE_PASSPHRASE.")


def _create(location: Location, is_wanted: bool) -> None:
    if not is_wanted:
        raise StoreError(
            f"there is no store in {location.folder}. Check the path, or pass create=True."
        )
    with replace(location, if_absent="create").open(write=True) as store:
        log.append(store, [])  # a store is written only once it holds something
