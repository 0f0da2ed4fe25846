"""What a door that still runs the first release needs, while a site is being upgraded."""

from dataclasses import replace

from fpedge.inference.generations import shipped_manifest
from fpedge.recognition.template import Template
from fpedge.store import Record

GENERATION = "cdb689d5b91dc3be"  # of its networks


def as_released(record: Record, name: str) -> bytes:
    """The record as such a door reads it. That door ignores whatever follows these bytes."""
    templates, mosaics = (tuple(map(_plain, own)) for own in (record.templates, record.mosaics))
    return replace(record, person=name, templates=templates, mosaics=mosaics).to_bytes()


def _plain(view: bytes) -> bytes:
    """Without a texture, and under the released generation where their descriptors are the same."""
    template, theirs = (
        replace(Template.from_bytes(view), texture=None),
        shipped_manifest(GENERATION),
    )
    if theirs and theirs.reads(template.generation):
        template = replace(template, generation=GENERATION)
    return template.to_bytes()
