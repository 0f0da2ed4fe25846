"""Generate each finger and read each image once in a run, however many tests and workers use it.

The product's own functions still give every result. Only a second call with the very same
arguments is answered from a file, in a folder that lasts for one run. `fpedge.extract`, and
commands that tests start as processes, always do the whole work.
"""

import hashlib
import os
import pickle
import threading
from contextlib import suppress
from functools import wraps

from fpedge import synthetic
from fpedge.fingerprints.sample import Sample
from fpedge.inference.backends import Backend
from fpedge.inference.loading import current_networks
from fpedge.synthetic import samples


def share_results(folder):
    """Call this before the tests are imported, since they import these functions by name."""

    def once(key, compute):
        path = folder / hashlib.sha256(pickle.dumps(key)).hexdigest()
        with suppress(FileNotFoundError):
            return pickle.loads(path.read_bytes())
        result = compute()
        draft = path.with_suffix(f".{threading.get_native_id()}")
        with suppress(OSError):  # some tests fill the disk
            draft.write_bytes(pickle.dumps(result))
            draft.rename(path)
        return result

    def shared(function):
        @wraps(function)
        def call(*arguments, **named):
            key = repr((function.__name__, arguments, named))
            return once(key, lambda: function(*arguments, **named))

        return call

    def load_and_name(backend, model):
        network = load(backend, model)
        network.source = backend, hashlib.sha256(model).hexdigest()
        return network

    def sample_of(scan, networks=None, digest=""):
        networks = networks or current_networks()
        generation, *parts = filter(None, vars(networks).values())
        sources = [getattr(part, "source", None) for part in parts]
        if not all(sources) or os.environ.get("FPEDGE_SKIN_MODEL"):
            return read(scan, networks, digest)

        def compute():
            sample = read(scan, networks)
            return sample.trace, sample.look

        about = repr((generation, sources, scan, scan.pixels.shape))
        return Sample(scan, *once((about, scan.pixels.tobytes()), compute), digest)

    load, read = Backend.load, Sample.of
    Backend.load, Sample.of = load_and_name, staticmethod(sample_of)
    synthetic.grow_finger = samples.grow_finger = shared(samples.grow_finger)
    samples.sample_images = shared(samples.sample_images)
