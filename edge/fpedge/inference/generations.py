"""The networks of earlier generations, which stored templates still need."""

import io
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress

from fpedge.errors import ModelError
from fpedge.inference.backends import CPU
from fpedge.inference.loading import current_manifest, manifest_in
from fpedge.inference.manifest import (
    FILE_NAME,
    RESCORER,
    SHIPPED,
    Manifest,
    read_manifest,
)

EARLIER = SHIPPED / "earlier"  # a folder for each generation that a release has shipped


def shipped_manifest(generation: str) -> Manifest | None:
    if not generation.isalnum():
        return None
    if manifest_in(SHIPPED).reads(generation):
        return manifest_in(SHIPPED)
    return manifest_in(EARLIER / generation) if (EARLIER / generation).exists() else None


def manifests_for(
    generations: Iterable[str], packed: Callable[[str], bytes | None]
) -> list[Manifest]:
    """The current one, then each of the others that is shipped or that `packed` gives."""
    found = [current_manifest()]
    for generation in sorted(set(generations)):
        if any(manifest.reads(generation) for manifest in found):
            continue
        if manifest := shipped_manifest(generation):
            found.append(manifest)
        elif archive := packed(generation):
            # Another door's may be of a later release. Only the fingers that need them are lost.
            with suppress(ModelError, zipfile.BadZipFile):
                folder = zipfile.ZipFile(io.BytesIO(archive))
                folder.filename = f"the store's {generation}"
                found.append(read_manifest(zipfile.Path(folder)))
    return found


def pack(manifest: Manifest) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(FILE_NAME, (manifest.folder / FILE_NAME).read_bytes())
        files = [f"{name}.{CPU.form}" for name in manifest.networks]
        if manifest.rescored:
            files.append(RESCORER)
        for file in files:
            archive.writestr(file, manifest.read(file))
    return packed.getvalue()
