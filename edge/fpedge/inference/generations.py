"""The networks of earlier generations, which stored templates still need."""

import io
import zipfile
from collections.abc import Callable, Iterable

from fpedge.inference.loading import current_manifest, manifest_in
from fpedge.inference.manifest import (
    FILE_NAME,
    NETWORKS,
    SHIPPED,
    Manifest,
    network_file,
    read_manifest,
)

EARLIER = SHIPPED / "earlier"  # a folder for each generation that a release has shipped


def shipped_manifest(generation: str) -> Manifest | None:
    if manifest_in(SHIPPED).generation == generation:
        return manifest_in(SHIPPED)
    return manifest_in(EARLIER / generation) if (EARLIER / generation).exists() else None


def manifests_for(
    generations: Iterable[str], packed: Callable[[str], bytes | None]
) -> list[Manifest]:
    """The current one, then each of the others that is shipped or that `packed` gives."""
    found = [current_manifest()]
    for generation in sorted(set(generations) - {found[0].generation}):
        if manifest := shipped_manifest(generation):
            found.append(manifest)
        elif archive := packed(generation):
            folder = zipfile.ZipFile(io.BytesIO(archive))
            folder.filename = f"the store's {generation}"
            found.append(read_manifest(zipfile.Path(folder)))
    return found


def pack(manifest: Manifest) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(FILE_NAME, (manifest.folder / FILE_NAME).read_bytes())
        for name in NETWORKS:
            archive.writestr(network_file(name, "int8"), manifest.read_network(name))
    return packed.getvalue()
