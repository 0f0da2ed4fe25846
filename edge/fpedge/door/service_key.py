"""The installed service's store and its key, which is in a plain file or sealed by systemd."""

from pathlib import Path

from fpedge.access.events import Kind
from fpedge.errors import StoreError
from fpedge.store import Location
from fpedge.store.engine.credentials import SealedTo
from fpedge.store.engine.keyring import Keyring
from fpedge.store.engine.keys import Keys
from fpedge.sync import open_ledger
from fpedge.system import tpm
from fpedge.system.paths import KEYS, SEALED_KEYS, Places


def prepare_key(places: Places, seal: bool | None, has_tpm: bool, actor: str) -> None:
    """Make the store if there is none, since the service cannot add a key to its credential.

    With `seal` None, a first key is sealed where there is a TPM, and any other is left alone.
    """
    plain = Keyring(places.settings / KEYS)
    sealed = Keyring(places.settings / SEALED_KEYS, to_tpm=has_tpm)

    def location(ring: Keyring) -> Location:
        return Location(places.store, Keys(ring), actor=actor, sharing=open_ledger)

    if not (location(plain).exists() or places.keys.exists()):
        wants_seal = has_tpm if seal is None else seal
        _make_first(location(sealed if wants_seal else plain))
    elif seal and not _is_sealed(plain, sealed):
        _seal(location(Keyring(places.keys)), plain, sealed)
    elif seal is False and sealed.path.exists():
        plain.copy_keys(sealed)
        sealed.path.unlink()
    with location(Keyring(places.keys)).open(write=True) as store:
        if not store.seal:
            store.note(Kind.ROTATED, detail="the first key")


def describe_key(root: Path | None) -> tuple[SealedTo | None, str]:
    """What the key is sealed to, and what the owner should know of that."""
    path = Places.system(root).keys
    sealed_to = Keyring(path).sealed_to()
    if sealed_to and _holds_keys(plain := Keyring(path.with_name(KEYS))):
        return sealed_to, f"{plain.path} still holds a plain key. Run `fpedge install --tpm`."
    if sealed_to == "tpm":
        return sealed_to, (
            "The key is sealed to this board's TPM, so only a backup outlives the board: the card "
            "alone opens nothing. `fpedge install --no-tpm` keeps the key on the card instead."
        )
    text = f"The key is in {path}, so whoever has the card has the store."
    if tpm.is_present(root):
        text += " `fpedge install --tpm` seals it to this board's TPM."
    elif sealed_to == "host":
        text += " With no TPM, systemd has sealed it to a secret on the same card."
    return sealed_to, text


def _make_first(location: Location) -> None:
    try:
        with location.open(write=True) as store:
            store.note(Kind.ROTATED, detail="the first key")
    except StoreError as error:
        if not location.keys.ring.to_tpm:
            raise
        raise StoreError(f"{error} Or keep the key on the card, with `--no-tpm`.") from error


def _is_sealed(plain: Keyring, sealed: Keyring) -> bool:
    """As well as this board allows, and with no plain key left by a sealing that was cut short."""
    if _holds_keys(plain):
        return False
    return sealed.sealed_to() == "tpm" or (sealed.sealed_to() == "host" and not sealed.to_tpm)


def _holds_keys(ring: Keyring) -> bool:
    return ring.path.exists() and bool(ring.keys())


def _seal(location: Location, plain: Keyring, sealed: Keyring) -> None:
    """The key is changed too, since a card keeps the blocks of the old one."""
    with location.open(write=True) as store:
        if plain.path.exists():
            sealed.copy_keys(plain)  # the credential is used from the moment that it exists
        store.rotate(Keys(sealed))
        store.note(Kind.ROTATED, detail="sealed by systemd")
    plain.path.unlink(missing_ok=True)
