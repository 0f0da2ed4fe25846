"""What `install` does with the key, with the real systemd-creds and a software TPM."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from fakes.doors import eventually

pytestmark = pytest.mark.skipif(
    not (shutil.which("swtpm") and shutil.which("systemd-creds")) or os.geteuid(),
    reason="needs swtpm, systemd-creds, and root",
)

FLUSH_CONTEXT = bytes.fromhex("8001 0000000e 00000165")  # the command's tag, length and code
SESSIONS = range(0x02000000, 0x02000003)


class Tpm:
    """swtpm, where systemd-creds finds it. Each start is a boot, and each `name` another chip."""

    def __init__(self, folder):
        self._folder, self._process = Path(folder), None
        self.socket = self._folder / "socket"

    def start(self, name="first"):
        self.close()
        (state := self._folder / name).mkdir(exist_ok=True)
        command = ["swtpm", "socket", "--tpm2", "--flags", "not-need-init,startup-clear"]
        command += ["--tpmstate", f"dir={state}", "--server", f"type=unixio,path={self.socket}"]
        command += ["--ctrl", f"type=unixio,path={self.socket}.ctrl"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        eventually(lambda: len(list(self._folder.glob("socket*"))) == 2)

    def run(self, *arguments, **options):
        """subprocess.run; then drop the sessions that it left, as the kernel's tpmrm0 does."""
        done = subprocess.run(*arguments, **options)
        for handle in SESSIONS if self.socket.exists() else ():
            with socket.socket(socket.AF_UNIX) as line:
                line.connect(str(self.socket))
                line.sendall(FLUSH_CONTEXT + handle.to_bytes(4))
                line.recv(4096)
        return done

    def close(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        for path in self._folder.glob("socket*"):
            path.unlink()


@pytest.fixture
def root(home, monkeypatch):
    monkeypatch.setenv("SYSTEMD_CREDENTIAL_SECRET", str(home / "host.secret"))
    (home / "root/dev").mkdir(parents=True)
    return home / "root"


@pytest.fixture
def tpm(root, monkeypatch):
    with tempfile.TemporaryDirectory() as folder, closing(Tpm(folder)) as chip:  # a short path
        monkeypatch.setenv("SYSTEMD_TPM2_DEVICE", f"swtpm:path={chip.socket}")
        monkeypatch.setattr("fpedge.store.engine.credentials.subprocess", chip)
        (root / "dev/tpmrm0").touch()
        chip.start()
        yield chip


@pytest.fixture
def install(cli, root):
    return lambda *options: cli("install", "--root", root, *options)


@pytest.fixture
def keys(root):
    return lambda: {path.name: path.read_bytes() for path in root.glob("etc/fpedge/keys*")}


@pytest.fixture
def has_ann(cli):
    return lambda: "ann" in cli("people").out


def unit(root):
    return (root / "etc/systemd/system/fpedge.service").read_text()


def test_a_first_install_seals_and_only_a_backup_outlives_the_board(
    cli, root, tpm, install, keys, has_ann, backup
):
    assert "only a backup outlives the board" in install().out
    assert (list(keys()), "LoadCredentialEncrypted" in unit(root)) == (["keys.cred"], True)
    assert cli("people", "add", "ann").status == cli("rotate").status == 0
    backup()
    sealed = keys()
    tpm.start()
    assert install().status == install("--tpm").status == 0
    assert (keys(), has_ann()) == (sealed, True)
    assert "only a backup" in cli("doctor").out

    tpm.start("another")
    refused = install()
    assert (refused.status, keys(), has_ann()) == (4, sealed, False)
    assert "restore --replace" in refused.err
    assert "restore --replace" in cli("doctor").out
    (root / "etc/fpedge/keys.cred").rename("old.cred")
    assert cli("restore", "--replace", "backup").status == 0
    assert install("--tpm", "--json").objects[0]["sealed_to"] == "tpm"
    assert (list(keys()), has_ann()) == (["keys.cred"], True)


def test_a_backup_is_restored_on_a_new_board_under_its_seal(cli, tpm, install, has_ann, backup):
    cli("people", "add", "ann")
    backup()
    install()
    assert (has_ann(), cli("restore", "backup").status, has_ann()) == (False, 0, True)
    assert install("--json").objects[0]["sealed_to"] == "tpm"


def test_sealing_can_be_declined_and_is_then_changed_only_when_asked(
    cli, root, tpm, install, keys, has_ann
):
    assert install("--no-tpm").status == cli("people", "add", "ann").status == 0
    plain = keys()
    assert "install --tpm" in install().out
    assert (keys(), list(plain)) == (plain, ["keys"])

    assert install("--tpm").status == 0
    assert (list(keys()), has_ann()) == (["keys.cred"], True)
    Path("old").write_bytes(plain["keys"])
    Path("old").chmod(0o600)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FPEDGE_KEY_FILE", "old")
        assert not has_ann()

    assert install("--no-tpm").status == 0
    tpm.close()
    assert (list(keys()), has_ann(), "Encrypted" in unit(root)) == (["keys"], True, False)


def test_a_tpm_that_does_not_answer_changes_nothing(cli, tpm, install, keys, has_ann):
    tpm.close()
    refused = install()
    assert (refused.status, "--no-tpm" in refused.err, keys()) == (4, True, {})
    assert install("--no-tpm").status == cli("people", "add", "ann").status == 0
    plain = keys()
    assert (install("--tpm").status, keys(), has_ann()) == (4, plain, True)


def test_a_sealing_that_is_cut_short_loses_nothing(cli, tpm, install, keys, has_ann):
    def full(*_):
        raise OSError("No space left on device")

    install("--no-tpm")
    cli("people", "add", "ann")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fpedge.store.engine.mirrored_db.rewrite", full)
        assert install("--tpm").status == 4
    assert (has_ann(), "still holds a plain key" in install().out) == (True, True)
    assert (install("--tpm").status, list(keys()), has_ann()) == (0, ["keys.cred"], True)


def test_a_key_sealed_to_the_card_moves_to_a_new_tpm_only_when_asked(cli, root, tpm, install):
    def sealed_to(*options):
        return install("--json", *options).objects[0]["sealed_to"]

    (root / "dev/tpmrm0").unlink()
    assert [sealed_to(), sealed_to("--tpm")] == [None, "host"]
    (root / "dev/tpmrm0").touch()
    assert (cli("rotate").status, sealed_to()) == (0, "host")
    assert "sealed to the card" in cli("doctor").out
    assert sealed_to("--tpm") == "tpm"
    tpm.close()
    assert "cannot decrypt" in cli("people").err
