"""What a store knows of the site that it belongs to."""

from urllib.parse import unquote, urlsplit

from msgspec import Struct, field, msgpack

from fpedge.errors import InputError
from fpedge.store import Repository
from fpedge.store.settings import MEMBERSHIP, SETTING
from fpedge.sync.members import Member, MemberList, Secrets, short_hash

PORTS = {"mqtts": 8883, "mqtt": 1883}


class Broker(Struct, frozen=True):
    host: str
    port: int
    tls: bool
    username: str | None = None
    password: str | None = None
    authority: str | None = None  # PEM, for a certificate that the system does not know

    @classmethod
    def at(cls, url: str) -> Broker:
        try:
            parts = urlsplit(url.strip() if "//" in url else f"mqtts://{url.strip()}")
            if parts.password or parts.path.strip("/") or not parts.hostname:
                raise ValueError
            parts.hostname.encode("idna")
            port, user = parts.port or PORTS[parts.scheme], parts.username
        except ValueError, KeyError:
            raise InputError(
                "that is not a broker's address. Write mqtts://USER@HOST:PORT, or mqtt:// for no "
                "TLS; the user and port may be left out, and the password is asked for."
            ) from None
        return cls(parts.hostname, port, parts.scheme == "mqtts", user and unquote(user))


class Membership(Struct, frozen=True):
    founder: bytes  # the public key that signs member lists
    secrets: Secrets
    id: str
    broker: Broker
    member_list: MemberList = field(name="roster")

    @classmethod
    def of(cls, store: Repository) -> Membership | None:
        data = store.get(SETTING, MEMBERSHIP)
        return msgpack.decode(data, type=cls) if data else None

    @classmethod
    def required(cls, store: Repository) -> Membership:
        if not (found := cls.of(store)):
            raise InputError("this store is in no site. Run `fpedge site create`, or `site join`.")
        return found

    def keep(self, store: Repository) -> None:
        store.put(SETTING, MEMBERSHIP, msgpack.encode(self))

    @property
    def me(self) -> Member:
        return self.member_list.terms.members[self.id]

    @property
    def others(self) -> set[str]:
        return self.member_list.terms.members.keys() - {self.id}

    @property
    def other_doors(self) -> set[str]:
        return {name for name in self.others if not self.member_list.terms.members[name].desk}

    def may_read_logs(self, member: str) -> bool:
        """Not a door, which could be stolen."""
        return self.member_list.terms.members[member].desk or member == short_hash(self.founder)

    @property
    def is_founder(self) -> bool:
        return self.id == short_hash(self.founder)
