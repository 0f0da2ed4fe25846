"""The accounts that sign in to the owner's view. Each door has its own."""

import hmac
import secrets
import unicodedata
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from fpedge.access.events import Kind
from fpedge.access.names import clean_name, fold_name
from fpedge.errors import ForbiddenError, InputError, LostError, NotFoundError
from fpedge.store import Location, Repository
from fpedge.store.engine.keys import slow_hash, stretch
from fpedge.store.settings import PASSWORD, Setting

AccountKind = Literal["owner", "enroller"]  # an enroller only enrols and looks after people
Password = tuple[str, str]  # a salt and a hash

KINDS: tuple[AccountKind, ...] = get_args(AccountKind)
FIRST = "owner"  # the account that `fpedge page` makes; its password is the setting PASSWORD
SHORTEST, MOST_ACCOUNTS = 8, 100
RELEASED_COST = 1 << 14  # 16 MB, once
LIGHT = "light:"  # begins every hash but the first release's
NOBODYS: Password = ("00" * 16, LIGHT)


class Account(Struct, frozen=True):
    name: str
    kind: AccountKind
    password: Password | None = None
    version: str = ""  # new with each change, so that undoing one revives no session

    @property
    def key(self) -> str:
        return fold_name(self.name)

    @property
    def is_owner(self) -> bool:
        return self.kind == "owner"

    def fields(self) -> dict[str, str]:
        """As programs see it."""
        return {"account": self.name, "kind": self.kind}


# One setting, which a restore leaves alone, so that it brings back no deleted account.
ACCOUNTS = Setting("accounts", dict[str, Account], {FIRST: Account(FIRST, "owner")})


def accounts_in(store: Repository) -> dict[str, Account]:
    """By key, those that can sign in."""
    held = dict(store.setting(ACCOUNTS))
    if FIRST in held:
        held[FIRST] = replace(held[FIRST], password=store.setting(PASSWORD))
    return {key: held[key] for key in sorted(held) if held[key].password}


def is_password(kept: Password | None, typed: str) -> bool:
    """With none kept it takes as long, so that the time does not tell which accounts exist."""
    salt, digest = kept or NOBODYS
    return hmac.compare_digest(_digest(typed, salt, digest.startswith(LIGHT)), digest)


def renew_hash(location: Location, account: Account, password: str) -> Account:
    """Replace a hash of the first release, whose check takes much memory. `password` is right."""
    if not account.password or account.password[1].startswith(LIGHT):
        return account
    renewed = replace(account, password=_kept(password))
    with location.open(write=True) as store:
        if accounts_in(store).get(FIRST) != account:
            return account
        store.set_setting(PASSWORD, renewed.password)
    return renewed


def add_account(location: Location, name: str, kind: AccountKind, password: str) -> Account:
    account = Account(clean_name(name), kind, _hashed(password))
    with location.open(write=True) as store:
        held = accounts_in(store)
        if account.key in held:
            raise InputError(f"there is already an account {name}. Choose another name.")
        if len(held) >= MOST_ACCOUNTS:
            raise InputError(f"a door has up to {MOST_ACCOUNTS} accounts. Delete one first.")
        _require_owner(store)
        if not (held or account.is_owner):
            raise InputError("the first account must be an owner's. Run `fpedge page` first.")
        return _save(store, account, f"added, as an {kind}")


def set_kind(location: Location, name: str, kind: AccountKind) -> bool:
    """Returns whether it was of another kind."""
    with location.open(write=True) as store:
        _require_owner(store)
        account = require_account(store, name)
        if account.kind != kind:
            _save(store, replace(account, kind=kind), f"now an {kind}")
    return account.kind != kind


def set_password(location: Location, name: str, password: str) -> Account:
    hashed = _hashed(password)
    with location.open(write=True) as store:
        _require_owner(store)
        account = require_account(store, name)
        return _save(store, replace(account, password=hashed), "a new password")


def change_own_password(location: Location, account: Account, password: str) -> Account:
    """For an account of either kind, which has just shown its present password."""
    hashed = _hashed(password)
    with location.open(write=True) as store:
        if accounts_in(store).get(account.key) != account:
            raise InputError("your account was changed meanwhile. Sign in again.")
        return _save(store, replace(account, password=hashed), "a new password")


def reset_first_owner(location: Location, password: str) -> None:
    """Give the first owner that password, and bring them back if they were deleted."""
    account = Account(FIRST, "owner", _hashed(password))
    with location.open(write=True) as store:
        _require_owner(store)
        try:
            store.setting(ACCOUNTS)
        except LostError:  # nobody could sign in; now the first owner can
            store.set_setting(ACCOUNTS, {})
        _save(store, account, "a new password")


def delete_account(location: Location, name: str) -> Account:
    with location.open(write=True) as store:
        _require_owner(store)
        account, held = require_account(store, name), dict(store.setting(ACCOUNTS))
        del held[account.key]
        if account.key == FIRST:
            store.drop_setting(PASSWORD)
        _keep(store, held, f"{account.name}: deleted")
    return account


def require_account(store: Repository, name: str) -> Account:
    if not (account := accounts_in(store).get(fold_name(clean_name(name)))):
        raise NotFoundError(f"there is no account {name}. `fpedge account` lists them.")
    return account


def _save(store: Repository, account: Account, detail: str) -> Account:
    kept = account = replace(account, version=secrets.token_hex(8))
    if account.key == FIRST:
        store.set_setting(PASSWORD, account.password)
        kept = replace(account, password=None)
    _keep(store, store.setting(ACCOUNTS) | {account.key: kept}, f"{account.name}: {detail}")
    return account


def _keep(store: Repository, held: dict[str, Account], detail: str) -> None:
    store.set_setting(ACCOUNTS, held)
    if not any(account.is_owner for account in accounts_in(store).values()):
        raise InputError("that would leave the door with no owner. Add an owner's account first.")
    store.note(Kind.ACCOUNT, detail=detail)


def _require_owner(store: Repository) -> None:
    if not store.may_run_door:
        raise ForbiddenError("only an owner may change accounts. Ask one.")


def _hashed(password: str) -> Password:
    if len(password) < SHORTEST:
        raise InputError(f"the password is too short. Use {SHORTEST} characters or more.")
    return _kept(password)


def _kept(password: str) -> Password:
    return (salt := secrets.token_hex(16)), _digest(password, salt)


def _digest(password: str, salt: str, is_light: bool = True) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    if not is_light:
        return stretch(typed, bytes.fromhex(salt), RELEASED_COST).hex()
    return LIGHT + slow_hash(typed, bytes.fromhex(salt))
