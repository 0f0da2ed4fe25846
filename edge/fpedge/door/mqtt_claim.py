"""Find out from the broker whether an id is this door's alone (see docs/formats.md).

A door retains a claim under its id, so that it counts even while it is offline. The first release
makes no claim, and is known by its announcement.
"""

import secrets
from enum import Enum, auto

from paho.mqtt.client import Client, MQTTMessage

from fpedge.door.mqtt_discovery import ACCESS, BUTTON, Topics, released_name
from fpedge.store.settings import MqttIdentity


class Rival(Enum):
    """The kinds of other door that may have the id."""

    CLAIMANT = auto()
    RELEASED = auto()  # it runs the first release
    CLONE = auto()  # it has this door's token too


class Claim:
    """Call `ask` at each connection, and `hear` with each message, from the client's thread."""

    def __init__(self, client: Client, topics: Topics, identity: MqttIdentity, name: str) -> None:
        self._client, self._topics, self._name = client, topics, name
        self.identity = identity
        self._session = secrets.token_hex(8).encode()
        self._own = self._claim_under(topics)
        self._shared: Topics | None = None  # of an id that it once used, and has given up
        if identity.is_displaced and identity.claimed == identity.wanted:
            self._shared = Topics(identity.wanted, topics.discovery_prefix)
        self.rival: Rival | None = None
        self.is_held = False

    def ask(self) -> None:
        """The question comes back after all that the broker has retained."""
        self.is_held, self._is_asking = False, True
        self._other_claims: set[str] = set()
        self._released_name: str | None = None
        self._was_online = False
        topics = [self._topics.of(name) for name in ("claim/+", "ask", "availability")]
        topics.append(self._topics.config(ACCESS))
        if self._shared:
            self._client.publish(self._claim_under(self._shared), self._session, retain=True)
            topics.append(self._shared.config(BUTTON))
        self._client.subscribe([(topic, 0) for topic in topics])
        self._client.publish(self._topics.of("ask"), self._session)

    def hear(self, message: MQTTMessage) -> None:
        topic, payload = message.topic, bytes(message.payload)
        if self.rival or not payload:
            return
        if self._shared and topic == self._shared.config(BUTTON):
            self._client.publish(topic, "", retain=True)  # a press may be meant for either door
        elif topic == self._topics.of("ask") and payload == self._session:
            self._make()
        elif topic == self._own:
            self._hear_own_token(message)
        elif topic.startswith(self._topics.of("claim/")):
            if self._is_asking and message.retain:
                self._other_claims.add(topic)
            else:
                self.rival = Rival.CLAIMANT
        elif topic == self._topics.config(ACCESS) and (name := released_name(payload)):
            if self._is_asking and message.retain:
                self._released_name = name
            else:
                self.rival = Rival.RELEASED
        elif topic == self._topics.of("availability") and message.retain:
            self._was_online = payload == b"online"
        if self.rival:
            self.is_held = False

    def _make(self) -> None:
        self._is_asking = False
        if self.identity.taking:
            for topic in self._other_claims:
                self._client.publish(topic, "", retain=True)
        elif self._released_name and not self._is_own_announcement():
            self.rival = Rival.RELEASED
        elif self._other_claims:
            self.rival = Rival.CLAIMANT
        if self.rival:
            return
        self._client.publish(self._own, self._session, retain=True)
        if self.identity.claimed not in (None, self.identity.wanted):
            former = Topics(str(self.identity.claimed), self._topics.discovery_prefix)
            self._client.publish(self._claim_under(former), "", retain=True)

    def _hear_own_token(self, message: MQTTMessage) -> None:
        if message.retain:  # from an earlier start
            return
        if message.payload == self._session:
            self.is_held = True  # any claim that came before it has been heard
        else:
            self.rival = Rival.CLONE

    def _is_own_announcement(self) -> bool:
        """Whether the first release's announcement can be this door's, from before its upgrade."""
        is_alike = self._released_name == self._name and not self._was_online
        return self.identity.upgrading and is_alike

    def _claim_under(self, topics: Topics) -> str:
        return topics.of(f"claim/{self.identity.token}")
