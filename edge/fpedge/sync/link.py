"""A connection to the site's broker. It keeps nothing for us, so it may forget all at any time."""

import queue
import secrets
import ssl
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from fpedge.sync.members import short_hash
from fpedge.sync.membership import Broker

ALL, MEMBER_LIST, JOIN = "all", "roster", "join"  # topics, beside one for each member's id
CONNECTED = ""  # stands for a topic in the inbox
KEEP_ALIVE, LONGEST_RETRY = 10, 2  # seconds
MOST_WAITING, LARGEST = 1000, 1 << 25  # what is dropped is asked for again


class Link:
    def __init__(self, broker: Broker, founder: bytes, topics: list[str]) -> None:
        self.broker, self._prefix = broker, f"fpedge-site/{short_hash(founder)}/"
        self._topics = [(self._prefix + topic, 0) for topic in topics]
        self._inbox: queue.Queue[tuple[str, bytes]] = queue.Queue(MOST_WAITING)
        self.problem: str | None = None
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"fpedge{secrets.token_hex(8)}")
        client.suppress_exceptions = True
        client.reconnect_delay_set(1, LONGEST_RETRY)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(ssl.create_default_context(cadata=broker.authority))
        client.on_connect, client.on_message = self._connected, self._heard
        client.on_subscribe = lambda *_: self._note(CONNECTED, b"")
        client.on_connect_fail = client.on_disconnect = self._lost
        client.connect_async(broker.host, broker.port, KEEP_ALIVE)
        client.loop_start()

    def close(self) -> None:
        self._client.on_disconnect = None
        self._client.disconnect()  # joining its thread could wait out an attempt to connect

    def send(self, topic: str, payload: bytes, surely: bool = False) -> None:
        sent = self._client.publish(self._prefix + topic, payload, retain=topic == MEMBER_LIST)
        with suppress(RuntimeError, ValueError):
            sent.wait_for_publish(LONGEST_RETRY if surely else 0)

    def received(self, seconds: float) -> list[tuple[str, bytes]]:
        """All that has come; it waits only for the first."""
        found = []
        with suppress(queue.Empty):
            found.append(self._inbox.get(timeout=seconds))
            found += [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]
        return found

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if reason.is_failure:
            self.problem = f"the site's broker says: {reason}. Check the user and the password."
        else:
            self.problem = None
            client.subscribe(self._topics)

    def _lost(self, *_: Any) -> None:
        place, over = f"{self.broker.host}:{self.broker.port}", " over TLS" * self.broker.tls
        mend = "Check the broker and the network" + ", and its certificate" * self.broker.tls
        self.problem = self.problem or f"no connection to the site's broker, {place}{over}. {mend}."

    def _heard(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if len(message.payload) <= LARGEST and (topic := message.topic.removeprefix(self._prefix)):
            self._note(topic, bytes(message.payload))

    def _note(self, topic: str, payload: bytes) -> None:
        with suppress(queue.Full):
            self._inbox.put_nowait((topic, payload))
