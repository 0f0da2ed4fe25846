"""Several doors, a desk and Mosquitto."""

import dataclasses
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import fpedge
from fakes.doors import Broker, add_records, damage, eventually, held_bytes
from fakes.networks import other_networks
from fakes.sites import Member, converged
from fpedge.admin.page import _self_signed
from fpedge.sync import changes, messages
from fpedge.sync.ledger import Ledger
from fpedge.sync.members import MemberList, Secrets, envelope_in
from fpedge.sync.membership import Broker as Address
from fpedge.sync.membership import Membership
from fpedge.sync.operations import Invitation

needs_broker = pytest.mark.skipif(not shutil.which("mosquitto"), reason="mosquitto is absent")


@pytest.fixture
def site(broker, finger, request, cli, monkeypatch):
    """A desk that knows annabelle and benedict, and two doors in service."""
    monkeypatch.setattr("fpedge.sync.operations.QUIET", 1.0)
    desk = Member("desk")
    for number, name in enumerate(("annabelle", "benedict")):
        cli("--store", "desk", "enroll", name, *finger(number)[:4])
    assert (
        cli(
            "--store", "desk", "site", "create", "--broker", f"mqtt://127.0.0.1:{broker.port}"
        ).status
        == 0
    )
    members = [desk, *(desk.admit(Member(name)).serve() for name in ("front", "workshop"))]
    for member in members:
        request.addfinalizer(member.stop)  # noqa: PT021
        member.cli = lambda *arguments, name=member.name: cli("--store", name, *arguments)
        member.opens = lambda n, own=member: (
            own.cli("verify", "--no-learn", finger(n)[4]).status == 0
        )
    eventually(
        lambda: {row["state"] for row in desk.cli("site", "--json").objects} == {"here", "in step"}
    )
    return members


def membership(member):
    with member.location.open() as store:
        return Membership.required(store)


def test_enrol_once_and_enter_everywhere_while_the_broker_learns_nothing(site, broker, finger):
    desk, front, workshop = site
    with broker.watched() as spy:
        assert front.cli("enroll", "cornelius", *finger(2)[:4]).status == 0
        assert [workshop.opens(number) for number in range(4)] == [True, True, True, False]
        desk.cli("group", "machinists", "--door", "Workshop")
        desk.cli("people", "set", "cornelius", "--groups", "machinists")
        assert (front.opens(2), workshop.opens(2)) == (False, True)
        log = desk.cli("log", "--site", "--user", "cornelius", "--json").objects
    assert {(entry["event"], entry["where"].split(":")[0]) for entry in log} == {
        ("enrolled", "front"),
        ("access", "desk"),
        ("denied", "front"),
        ("verified", "workshop"),
    }
    heard = b"".join(message.topic.encode() + message.payload for message in spy.heard)
    template = fpedge.extract(finger(2)[0]).to_bytes()
    assert len(heard) > 4 * len(template)
    for secret in (b"cornelius", b"workshop", b"machinists", b"index", template[60:76]):
        assert secret not in heard.lower() + heard


def test_a_deletion_reaches_a_door_that_was_away_and_no_replay_undoes_it(site, broker, finger):
    desk, front, workshop = site
    with broker.watched() as spy:
        desk.cli("enroll", "cornelius", *finger(2)[:4])
        workshop.stop()
        recording = list(spy.heard)
        assert "not yet confirmed by workshop" in desk.cli("delete", "cornelius").err
        desk.cli("people", "set", "benedict", "--suspend")
        outcome = desk.cli("site")
        assert outcome.status == 4
        assert "away cornelius deleted, benedict suspended" in " ".join(outcome.out.split())
        assert workshop.opens(2)
        workshop.serve()  # the desk is not connected: the front door passes the news on
        eventually(lambda: not workshop.holds("cornelius"))
        for message in recording:
            spy.publish(message.topic, message.payload).wait_for_publish()
            spy.publish(message.topic, message.payload[:-1] + b"x").wait_for_publish()
    assert desk.cli("site").status == 0
    for door in (front, workshop):
        assert [door.opens(number) for number in range(3)] == [True, False, False]
    desk.cli("people", "erase", "cornelius")
    assert not any(b"cornelius" in held_bytes(member.location) for member in site)
    assert front.cli("enroll", "cornelius", *finger(2)[:4]).status == 0
    assert workshop.opens(2)


@pytest.mark.parametrize("blank_card", [False, True])
def test_a_restored_backup_brings_nobody_back(site, broker, monkeypatch, blank_card):
    desk, front, workshop = site
    with broker.watched() as spy:
        desk.cli("site")
        monkeypatch.setenv(
            "FPEDGE_RECOVERY_PHRASE", front.cli("backup", "b", "--json").objects[0]["phrase"]
        )
        recording = list(spy.heard)
        desk.cli("delete", "annabelle")
        front.stop(), workshop.stop()
        if blank_card:
            shutil.rmtree("front")
        assert front.cli("restore", "b", "--replace").status == 0
        assert (front.opens(0), front.opens(1)) == (False, not blank_card)
        spy.heard.clear()
        front.serve()
        eventually(lambda: [message for message in spy.heard if message.topic.endswith("/all")])
        for message in recording:
            spy.publish(message.topic, message.payload).wait_for_publish()
    front.cli("people", "set", "annabelle", "--until", "2999-01-01")
    assert not front.opens(0)
    workshop.serve()
    eventually(lambda: front.opens(1))
    assert not any(door.holds("annabelle") for door in (front, workshop))


def test_a_revoked_door_reads_nothing_new_and_its_later_word_counts_nowhere(site, broker, finger):
    desk, front, workshop = site
    front.cli("enroll", "cornelius", *finger(2)[:4])
    assert "cornelius" in desk.cli("list").out  # a desk catches up before it answers
    front.stop(), workshop.stop()
    stolen = membership(front)
    (revoked,) = desk.cli("site", "revoke", "Front", "--json").objects
    assert revoked["enrolled_there"] == ["cornelius"]

    # The workshop has not heard yet, and takes the thief's word for now.
    broker.stop(), broker.start()
    workshop.serve()
    front.cli("enroll", "thief", *finger(3)[:4])
    front.cli("delete", "annabelle")
    eventually(lambda: front.cli("site") and not workshop.holds("annabelle"))
    with broker.watched() as spy:
        eventually(lambda: desk.cli("site") and workshop.holds("annabelle"))
        spy.heard.clear()
        desk.cli("delete", "benedict")
    assert [workshop.opens(number) for number in range(4)] == [True, False, True, False]
    assert not desk.holds("thief")
    assert any(messages.unseal(membership(desk), message.payload) for message in spy.heard)
    assert not any(messages.unseal(stolen, message.payload) for message in spy.heard)
    assert "revoked" in front.cli("site").err
    assert not front.cli("list", "--json").objects


def test_revoking_a_door_keeps_its_deletions_and_not_what_it_granted_unseen(site, finger):
    desk, front, workshop = site
    front.cli("delete", "annabelle")
    front.cli("enroll", "thief", *finger(3)[:4])
    front.stop()
    assert desk.holds("annabelle")
    assert workshop.holds("thief")
    assert desk.cli("site", "revoke", "front").status == 0
    converged([desk, workshop])
    assert [workshop.opens(number) for number in (0, 1, 3)] == [False, True, False]


def test_a_desk_that_is_restored_does_not_undo_a_revocation(site, monkeypatch):
    desk, front, workshop = site
    monkeypatch.setenv(
        "FPEDGE_RECOVERY_PHRASE", desk.cli("backup", "b", "--json").objects[0]["phrase"]
    )
    front.stop()
    desk.cli("site", "revoke", "front")
    shutil.rmtree("desk")
    desk.cli("restore", "b")
    desk.admit(back := Member("back"))
    assert [row["name"] for row in desk.cli("site", "--json").objects] == [
        "back",
        "desk",
        "workshop",
    ]
    eventually(lambda: membership(workshop).member_list == membership(desk).member_list)
    assert back.holds("annabelle")


def test_doors_on_other_networks_keep_in_step_and_match(site, finger, tmp_path, monkeypatch):
    _, front, workshop = site
    with monkeypatch.context() as patch:
        patch.setenv("FPEDGE_MODELS", str(other_networks(tmp_path / "models", 1)))
        assert front.cli("enroll", "cornelius", *finger(2)[:4]).status == 0
        assert front.opens(0)
    shutil.rmtree(tmp_path / "models")
    assert workshop.opens(2)
    workshop.cli("delete", "cornelius")
    converged([front, workshop])
    assert not front.holds("cornelius")


def test_a_damaged_record_comes_back_and_is_not_taken_for_a_deletion(site):
    desk, front, _ = site
    damage(front.location, "finger"), damage(front.location, "shared")
    assert front.cli("delete", "--damaged").status == 0
    eventually(lambda: front.opens(0) and front.opens(1))
    assert desk.cli("site").status == 0
    assert desk.opens(0)


def test_logs_are_for_the_desk_alone_and_a_gap_is_a_failure(site, broker):
    desk, front, workshop = site
    assert workshop.opens(0)
    with broker.watched() as spy:
        desk.cli("people", "export", "annabelle", "-o", "whole.json")
    assert "workshop: verify" in Path("whole.json").read_text()
    overheard = [messages.unseal(membership(front), message.payload) for message in spy.heard]
    assert "SealedLog" in str(overheard)
    assert "verified" not in str(overheard)
    workshop.stop()
    assert desk.cli("log", "--site").status == 4
    assert "at workshop" in desk.cli("people", "export", "annabelle", "-o", "part.json").err


@needs_broker
def test_a_broker_that_takes_only_small_messages(cli, finger, tmp_path, monkeypatch, request):
    (broker := Broker("allow_anonymous true", "max_packet_size 1000000")).start()
    request.addfinalizer(broker.stop)
    with monkeypatch.context() as patch:
        patch.setenv("FPEDGE_MODELS", str(other_networks(tmp_path / "models", 1)))
        cli("--store", "desk", "enroll", "ann", *finger(0)[:4])
    with (desk := Member("desk")).location.open(write=True) as store:
        (record,) = store.records(store.names("finger"))
        add_records(store, (dataclasses.replace(record, person=f"p{n}") for n in range(1000)))
    desk.run("site", "create", "--broker", f"mqtt://127.0.0.1:{broker.port}")
    assert desk.admit(Member("front")).digests() == desk.digests()


def test_only_the_desk_and_a_live_code_let_a_door_in(site, cli, finger, monkeypatch):
    desk, front, _ = site
    monkeypatch.setattr("fpedge.sync.operations.JOINING", 1.5)
    assert "only the desk" in front.cli("site", "invite", "x").err
    assert "only the desk" in front.cli("site", "revoke", "workshop").err
    assert "only to a desk" in front.cli("log", "--site").err
    assert "already has a FRONT" in desk.cli("site", "invite", "FRONT").err
    assert "not another member" in desk.cli("site", "revoke", "desk").err
    assert "no door cellar" in desk.cli("group", "g", "--door", "cellar").err
    assert "mistyped" in cli("site", "join", front.code[:-2]).err
    assert "works once" in cli("site", "join", front.code.upper()).err
    cli("enroll", "eve", *finger(3)[:3])
    assert "--bring-people" in cli("site", "join", front.code).err

    ours, theirs = membership(desk), membership(front)
    forged = MemberList.issue(theirs.secrets, 99, frozenset(), theirs.member_list.terms)
    assert envelope_in(ours.member_list.published, ours.founder)
    assert not envelope_in(forged.published, ours.founder)
    with desk.location.open() as store:
        Ledger(store, replace(ours, secrets=Secrets.fresh())).share_deletion(
            store.require_person("annabelle"), None
        )
        written = [i for s in store.names("shared") for i in Ledger(store, ours).items(s)]
    with front.location.open() as store:
        Ledger(store, theirs).merge(written)
        assert store.find_person("annabelle")


@needs_broker
def test_a_broker_with_tls_and_passwords(cli, finger, monkeypatch):
    (authority := Path("broker.pem").absolute()).write_text(_self_signed(["localhost"]))
    subprocess.run(["mosquitto_passwd", "-c", "-b", "passwords", "door", "secret"], check=True)
    passwords = f"password_file {authority.parent}/passwords"
    broker = Broker(f"certfile {authority}", f"keyfile {authority}", passwords)
    broker.start()
    try:
        options = "--broker", f"mqtts://door@localhost:{broker.port}", "--ca-file", authority
        monkeypatch.setenv("FPEDGE_BROKER_PASSWORD", "wrong")
        assert (
            "Check the user"
            in cli("--store", "desk", "site", "create", *options).err
            + cli("--store", "desk", "site").err
        )
        monkeypatch.setenv("FPEDGE_BROKER_PASSWORD", "secret")
        cli("--store", "desk", "site", "broker", *options[1:])
        cli("--store", "desk", "enroll", "ann", *finger(0)[:3])
        assert Member("desk").admit(Member("front"), *options).holds("ann")
    finally:
        broker.stop()
    assert "has not reached the doors" in cli("--store", "desk", "delete", "ann").err


@needs_broker
def test_a_site_converges_through_restarts_partitions_and_wrong_clocks(trial):
    assert len(trial("site_trial", 4, 100)["deletion_s"]) == 5


CHANGES = [
    ("finger", "left-ring"),
    ("finger", "left-thumb"),
    ("access", "until"),
    ("suspended", ""),
    ("deleted", ""),
    ("deleted", "left-ring"),
]


@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([*CHANGES, 0, 1, 2])), max_size=25),
    st.randoms(),
)
def test_members_agree_in_any_order_and_nothing_outlives_a_deletion_that_it_missed(steps, order):
    held, written = [[], [], []], []
    for number, (member, step) in enumerate(steps):
        own = held[member]
        if isinstance(step, int):
            held[member] = changes.settle([*own, *held[step]])
            continue
        kind, detail = step
        value, detail = detail.encode(), str(number) if kind in ("deleted", "suspended") else detail
        count = max((i.count for i in own if (i.kind, i.detail) == (kind, detail)), default=0) + 1
        seen = changes.deletions(own, kind, detail)
        written.append(
            changes.Item("", kind, detail, seen, count, False, "", value, "", bytes([number]))
        )
        held[member] = changes.settle([*own, written[-1]])
    order.shuffle(written)
    one_by_one = []
    for item in written:
        one_by_one = changes.settle([*one_by_one, item])
    final = changes.settle(item for own in held for item in own)
    assert final == changes.settle(written) == changes.settle([*one_by_one, *final])
    whole = {item.detail for item in written if item.kind == "deleted" and not item.value}
    assert all(whole <= {*item.seen} for item in final if item.kind != "deleted")


@given(st.text() | st.text("abcdefg234567:/@[]mqts."))
def test_any_code_or_address_is_read_or_refused(text):
    for parse in (Invitation.from_code, Address.at):
        try:
            parse(text)
        except fpedge.InputError as error:
            assert "`fpedge site invite`" in str(error) or "mqtts://" in str(error)  # noqa: PT017
