"""From a scan to a template, one named stage after another."""

from dataclasses import dataclass, field, replace

import numpy as np

from fpedge.arrays import Floats
from fpedge.imaging.scan import Scan
from fpedge.recognition.crowding import shows_two_fingers
from fpedge.recognition.embedding import pool
from fpedge.recognition.flow import FLOW_CELL, ridge_flow, texture_fields
from fpedge.recognition.maps import Maps, Network, at_minutiae, busy_region
from fpedge.recognition.minutiae import are_forks, find_minutiae
from fpedge.recognition.patches import cut_patches
from fpedge.recognition.presence import shows_finger
from fpedge.recognition.spacing import local_periods, read_legible_maps
from fpedge.recognition.template import Template
from fpedge.recognition.texture import Texture

SMALL_PRINT = 240 * 240  # pixels. A larger print has minutiae to spare, and gets the slim network


@dataclass(frozen=True)
class Networks:
    generation: str
    minutiae: Network
    descriptor: Network
    embedding: Network
    slim_minutiae: Network | None = None


@dataclass(frozen=True)
class Extraction:
    """A template and what led to it. The maps are as telling as the image: never keep them."""

    template: Template
    region: tuple[slice, slice] | None = None  # of the scan, which the maps cover
    maps: Maps | None = None
    pooled: Floats | None = None  # the embedding network's input
    strengths: Floats = field(default_factory=lambda: np.zeros(0))  # of each minutia's ridges
    zoom: float = 1.0  # by which the region was enlarged
    slim: bool = False  # the slim network read it


def extract(scan: Scan, networks: Networks, insist: bool = False) -> Extraction:
    """With `insist`, minutiae are kept even where they are too weak or too few for a finger."""
    template = Template(networks.generation, scan.resolution, scan.size)
    region = busy_region(scan.pixels)
    if region is None:
        return Extraction(template)
    image = scan.pixels[region]
    small = image.size <= SMALL_PRINT
    slim = None if small else networks.slim_minutiae
    maps, zoom = read_legible_maps(image, slim or networks.minutiae, small)
    minutiae = find_minutiae(maps)
    if not (len(minutiae) if insist else shows_finger(maps, minutiae)):
        return Extraction(template, region, maps)

    periods, flow = local_periods(maps, minutiae), ridge_flow(maps)
    descriptors, features = networks.descriptor(cut_patches(maps.ridges, minutiae, periods))
    pooled = pool(features, flow, minutiae, periods, zoom)
    (embedding,) = networks.embedding(pooled)
    forks, strengths = are_forks(maps, minutiae, periods), at_minutiae(maps.strength, minutiae)

    minutiae[:, :2] = in_scan(minutiae[:, :2], region, zoom)
    corner = complex(*in_scan(np.full(2, (FLOW_CELL - 1) / 2), region, zoom))
    texture = Texture.of(corner, FLOW_CELL / zoom, texture_fields(maps, zoom))
    crowded = shows_two_fingers(flow, float(periods.mean()))
    template = replace(template, crowded=crowded, texture=texture)
    template = template.with_minutiae(minutiae, forks, descriptors > 0).with_embedding(embedding)
    return Extraction(template, region, maps, pooled, strengths, zoom, slim is not None)


def in_scan(places: Floats, region: tuple[slice, slice], zoom: float) -> Floats:
    """From x and y in the maps' image."""
    return (places + 0.5) / zoom + (region[1].start - 0.5, region[0].start - 0.5)
