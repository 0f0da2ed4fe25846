"""What do the things that a store keeps tell of a person's sex, and what does erasure change?"""

from functools import partial

import cv2
import numpy as np

from fpedge.arrays import Floats, Integers
from fpedge.evaluation.dataset import Dataset
from fpedge.evaluation.rates import Pairs
from fpedge.fingerprints.sample import Sample
from fpedge.inference.loading import current_networks
from fpedge.proxy import glyphs, hfom
from fpedge.recognition.contract import DESCRIPTOR_BITS, MOST_MINUTIAE
from fpedge.system.parallel import on_every_core
from fpedge_training import classifier
from fpedge_training.erasure import eraser
from fpedge_training.labelled import SIDE, Labelled
from fpedge_training.studies.attackers import PANEL, attack, success
from fpedge_training.studies.audit import Audit, Split
from fpedge_training.studies.embeddings import cosines, pooled_sets
from fpedge_training.studies.findings import Findings, Row, per_cent

PICTURES = ("The paper's HFOM", "The HFOM that is kept")
SETS = ("Descriptors", "Minutiae's places")


def study(
    audit: Audit, findings: Findings, sets: list[Dataset], split: Split, on_images: Floats
) -> None:
    seen = on_every_core(
        partial(_kept_of, audit.prints), range(len(audit.prints.images)), "extracting"
    )
    found = np.flatnonzero([bool(one) for one in seen])
    blank = {name: np.zeros_like(value) for name, value in seen[found[0]].items()}
    kept = {name: np.array([(one or blank)[name] for one in seen]) for name in blank}
    taught, tested = (np.intersect1d(side, found) for side in split)
    said = {"Image": {"DDC-ResNet": on_images[np.isin(split[1], found)]}}
    said |= {name: _attacks(audit, name, own, taught, tested) for name, own in kept.items()}
    rows = [{"From": name, **_strongest(audit, own, tested)} for name, own in said.items()]
    findings.table(
        f"The strongest attack, split by person; {len(found):,} prints gave a template", rows
    )
    findings.table(
        "Erasure, against attackers who learn from other people",
        _erasure(audit, sets, kept["Embedding"], found),
    )


def _kept_of(prints: Labelled, number: int) -> dict[str, Floats]:
    sample = Sample.of(prints.scan(number))
    if not (template := sample.template).packed:
        return {}
    patch, rng = sample.patch(), np.random.default_rng([15, number])
    hybrid = hfom.hybrid_map([hfom.binarise(hfom.square(patch))] * hfom.PRINTS)
    drawn = glyphs.draw(hybrid), glyphs.draw(np.frombuffer(hfom.make_proxy([patch], rng), np.uint8))
    places = template.working_minutiae
    places[:, :2] = (places[:, :2] - template.middle) / 100
    return {
        "Embedding": template.embedding,
        SETS[0]: np.resize(
            2 * template.bits.astype(np.float32) - 1, (MOST_MINUTIAE, DESCRIPTOR_BITS)
        ),
        SETS[1]: np.resize(places, (MOST_MINUTIAE, 4)),
        **{
            name: cv2.resize(
                one / np.float32(127.5) - 1, (SIDE, SIDE), interpolation=cv2.INTER_AREA
            )
            for name, one in zip(PICTURES, drawn, strict=True)
        },
    }


def _attacks(
    audit: Audit, name: str, inputs: Floats, taught: Integers, tested: Integers
) -> dict[str, Floats]:
    """A network that suits the input's shape, and the panel on a summary of it."""
    female, said = audit.prints.female, {}
    if inputs.ndim > 2:
        body = (
            partial(classifier.encoder, "DDC-ResNet")
            if name in PICTURES
            else partial(classifier.set_encoder, inputs.shape[2])
        )
        network = audit.fitted(
            name,
            lambda: classifier.classifier(body(), 2),
            inputs[taught],
            female[taught],
            name in PICTURES,
        )
        title = "DDC-ResNet" if name in PICTURES else "set network"
        said[title] = np.diff(classifier.answers_of(network, inputs[tested]))[:, 0]
        inputs = np.hstack([inputs.mean(axis=1), inputs.std(axis=1)])
    panel = on_every_core(
        lambda make: attack(make, inputs, female, taught, tested), list(PANEL.values()), name
    )
    return said | dict(zip(PANEL, panel, strict=True))


def _strongest(audit: Audit, said: dict[str, Floats], tested: Integers) -> Row:
    best = max(said, key=lambda name: success(said[name], audit.prints.female[tested])[1])
    return {"Attacker": best, **audit.scored(said[best], tested)}


def _erasure(audit: Audit, sets: list[Dataset], embeddings: Floats, found: Integers) -> list[Row]:
    """The eraser learns from half of the people. Attackers are cross-validated on the others."""
    prints, chosen = audit.prints, audit.config.erase.directions
    ours, theirs = audit.folds(prints.people, found, 2)[0]
    folds = audit.folds(prints.people, theirs, max(audit.config.study.folds, 2))
    real = [np.concatenate([_embedded(row) for row in pooled]) for pooled in pooled_sets(sets)]
    rows = []
    for count in sorted({0, 1, chosen // 4, chosen, 2 * chosen}):
        projection = eraser(embeddings[ours], prints.female[ours], prints.people[ours], count)
        left = embeddings @ projection
        left /= np.linalg.norm(left, axis=1, keepdims=True) + 1e-9
        panel = on_every_core(
            partial(_in_folds, left, prints.female, folds), list(PANEL), "attacking"
        )
        curves = [
            Pairs(cosines(x @ projection), s.fingers).curve()
            for x, s in zip(real, sets, strict=True)
        ]
        rows.append(
            {
                "Directions removed": count,
                **_strongest(
                    audit,
                    dict(zip(PANEL, panel, strict=True)),
                    np.concatenate([t for _, t in folds]),
                ),
                "Embedding's EER, %": per_cent(np.mean([curve.eer() for curve in curves])),
            }
        )
    return rows


def _in_folds(features: Floats, female: Integers, folds: list[Split], attacker: str) -> Floats:
    return np.concatenate([attack(PANEL[attacker], features, female, *fold) for fold in folds])


def _embedded(pooled: Floats) -> Floats:
    found = current_networks().embedding(np.nan_to_num(pooled)[None])[0]
    return np.where(np.isnan(pooled[0]), np.nan, found)
