"""From a scan to a template, one named stage after another."""

from dataclasses import dataclass

import numpy as np

from fpedge.imaging.scan import Scan
from fpedge.recognition.maps import Maps, Network, busy_region
from fpedge.recognition.minutiae import find_minutiae
from fpedge.recognition.patches import cut_patches
from fpedge.recognition.presence import shows_finger
from fpedge.recognition.spacing import local_periods, read_legible_maps
from fpedge.recognition.template import Template


@dataclass(frozen=True)
class Networks:
    generation: str
    minutiae: Network
    descriptor: Network


@dataclass(frozen=True)
class Extraction:
    """A template and what led to it. The maps are as telling as the image: never keep them."""

    template: Template
    region: tuple[slice, slice] | None = None  # of the scan, which the maps cover
    maps: Maps | None = None


def extract(scan: Scan, networks: Networks) -> Extraction:
    empty = Template(networks.generation, scan.resolution, b"")
    region = busy_region(scan.pixels)
    if region is None:
        return Extraction(empty)
    maps, zoom = read_legible_maps(scan.pixels[region], networks.minutiae)
    minutiae = find_minutiae(maps)
    if not shows_finger(maps, minutiae):
        return Extraction(empty, region, maps)
    patches = cut_patches(maps.ridges, minutiae, local_periods(maps, minutiae))
    (descriptors,) = networks.descriptor(patches)
    corner = np.array([region[1].start, region[0].start])
    minutiae[:, :2] = corner + (minutiae[:, :2] + 0.5) / zoom - 0.5
    template = Template.of(networks.generation, scan.resolution, minutiae, descriptors > 0)
    return Extraction(template, region, maps)
