"""Who may sign in, what each kind may do, and when a session ends."""

import hashlib

import pytest

from fakes.doors import damage, usual_location
from fpedge.admin.accounts import ACCOUNTS
from fpedge.store.settings import PASSWORD
from fpedge.web.owner import OPEN_TO_ENROLLERS

SECRET = "a second secret"
TWICE = {"new_password": SECRET, "again": SECRET}


@pytest.fixture
def eve(page):
    page.post("accounts", {"name": "Eve", "kind": "enroller"} | TWICE)
    return page.another().logged_in(SECRET, "eve")


def is_signed_in(visitor):
    return visitor.client.get("/owner/more").status_code == 200


def test_an_enroller_looks_after_people_under_their_own_name_and_nothing_else(cli, page, eve):
    assert "Added Pat" in eve.said("people/new", {"name": "Pat"})
    assert cli("log", "--json").objects[-1]["where"] == "Eve, on the page"
    before, reached = cli("log").out, set()
    for rule in page.app.url_map.iter_rules():
        if rule.endpoint.startswith("owner.") and rule.endpoint not in OPEN_TO_ENROLLERS:
            for method in rule.methods & {"GET", "POST"} if rule.endpoint != "owner.login" else ():
                reply = eve.client.open(rule.rule, method=method, data={"token": eve.token})
                assert reply.status_code == 403, rule
        elif rule.endpoint in OPEN_TO_ENROLLERS:
            reached.add(rule.rule.split("/")[2])
    own = {"", "more", "password", "logout", "unsaved"}
    assert reached == own | {"people", "person", "proxy", "enrol", "enrolment", "roster"}
    assert cli("log").out == before
    assert "Lockdown" not in eve.read()


def test_an_enroller_cannot_put_anyone_past_a_lockdown(cli, page, eve):
    page.post("groups", {"name": "Keys", "where": "every", "schedule": "", "lockdown": "on"})
    assert eve.post("people/new", {"name": "Pat", "groups": "Keys"}).status_code == 403
    assert cli("people", "--json").objects == []


@pytest.mark.parametrize(
    "changes",
    [
        [("account/delete", {})],
        [("account/password", TWICE)],
        [("account/kind", {"kind": "owner"})],
        [("account/kind", {"kind": "owner"}), ("account/kind", {"kind": "enroller"})],
    ],
)
def test_a_change_to_an_account_ends_its_sessions_and_no_others(page, eve, changes):
    for path, form in changes:
        assert page.post(path, {"name": "Eve"} | form).status_code == 303
    assert (is_signed_in(eve), is_signed_in(page)) == (False, True)


def test_the_last_owner_stays_and_the_first_can_be_brought_back(cli, page, eve):
    for path, form in (("account/delete", {}), ("account/kind", {"kind": "enroller"})):
        assert "no owner" in page.said(path, {"name": "owner"} | form)
    assert cli("account", "set", "eve", "--kind", "owner").status == 0
    assert cli("account", "delete", "owner").status == 0
    assert page.log_in().status_code == 403
    cli("page")  # there is an owner, so it makes none
    assert cli("account", "--json").objects == [{"account": "Eve", "kind": "owner"}]
    cli("page", "--password")
    assert page.log_in().status_code == 303


def test_a_restore_brings_back_no_deleted_account(cli, page, monkeypatch):
    monkeypatch.setenv("FPEDGE_ACCOUNT_PASSWORD", SECRET)
    cli("account", "add", "eve", "--kind", "owner"), cli("account", "add", "gus")
    monkeypatch.setenv(
        "FPEDGE_RECOVERY_PHRASE", cli("backup", "file", "--json").objects[0]["phrase"]
    )
    cli("account", "delete", "owner"), cli("account", "delete", "gus")
    assert cli("restore", "file", "--replace").status == 0
    assert [row["account"] for row in cli("account", "--json").objects] == ["eve"]


def test_a_damaged_list_of_accounts_lets_nobody_in_until_a_new_password(cli, page):
    damage(usual_location(), "setting", ACCOUNTS.name)
    assert page.another().log_in().status_code == 500
    assert cli("page", "--password").status == 0
    assert page.another().log_in().status_code == 303


def test_ones_own_password_needs_the_present_one(page):
    other = page.another().logged_in()
    assert "not your present" in page.said("password", {"password": "wrong"} | TWICE)
    assert "is changed" in page.said("password", {"password": page.PASSWORD} | TWICE)
    assert (is_signed_in(page), is_signed_in(other)) == (True, False)
    assert other.log_in(SECRET).status_code == 303


def test_the_released_password_signs_in_as_the_first_owner_and_gets_a_lighter_hash(page):
    released = (
        "5a" * 16,
        hashlib.scrypt(b"old secret", salt=b"Z" * 16, n=1 << 14, r=8, p=1, dklen=32).hex(),
    )
    with usual_location().open(write=True) as store:
        store.drop_setting(ACCOUNTS)
        store.set_setting(PASSWORD, released)
    phones = [page.another().logged_in("old secret") for _ in range(2)]
    assert all("signed in as owner , an owner" in phone.read("more") for phone in phones)
    assert usual_location().read(lambda store: store.setting(PASSWORD)) != released


def test_whoever_is_signed_in_is_not_asked_to(page):
    assert page.client.get("/owner/login").location == "/owner/"


def test_a_page_that_updates_itself_keeps_no_session_alive(page):
    session = page.shared.sessions.find(page.client.get_cookie("owner").value)
    used = session.used
    assert page.client.get("/owner/", headers={"X-Poll": "1"}).status_code == 200
    assert session.used == used


def test_one_clients_guesses_do_not_shut_the_owner_out(page):
    stranger = page.another("192.0.2.1")
    assert [stranger.log_in("wrong").status_code for _ in range(6)] == [403] * 5 + [429]
    assert page.another("192.0.2.2").log_in().status_code == 303


def test_signing_in_to_ones_own_account_forgives_no_guess_at_another(page, eve):
    statuses = []
    for _ in range(6):
        statuses.append(page.another().log_in("wrong").status_code)
        page.another().logged_in(SECRET, "eve")
    assert statuses == [403] * 5 + [429]


def test_guesses_from_many_addresses_pause_all_but_known_clients(page):
    guesses = [page.another(f"192.0.2.{n}").log_in("wrong").status_code for n in range(51)]
    assert (guesses, page.log_in().status_code) == ([403] * 50 + [429], 303)
