"""The file itself, through a model that holds whatever it is given."""

import errno
import mmap
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import safetensors.numpy

import bitvec
from bitvec.storage import Model, ModelFileError, container, locked


class Holder(Model):
    def __init__(self, **state):
        self.state = state

    def _state(self):
        return self.state

    @classmethod
    def _from_state(cls, state):
        return cls(**state)


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A saved Holder, whose data spans several checksum blocks."""
    monkeypatch.setattr(bitvec, "Holder", Holder, raising=False)
    monkeypatch.setattr(bitvec, "__all__", [*bitvec.__all__, "Holder"])
    monkeypatch.setattr(container, "BLOCK_BYTES", 100)
    Holder(a=np.arange(50, dtype=np.int32), b=np.ones(3, bool), n=7).save(tmp_path / "model.bv")
    return tmp_path / "model.bv"


def test_every_kind_of_leaf(path):
    arrays = [np.arange(12).astype(dtype).reshape(3, 4)[:, ::2].T for dtype in "?bBhHiIqQefd"]
    arrays += [np.arange(3, dtype=">u4"), np.empty((0, 5)), np.array(2.5)]
    plain = [None, True, 2**70, -0.5, float("-inf"), "é\0", {"array": [], "dict": {}}]
    Holder(arrays=arrays, plain=plain, scalars=(np.int8(3), np.float32(1)), inner=Holder(x=1)).save(path)
    state = bitvec.load(path).state
    assert (state["plain"], state["scalars"], state["inner"].state) == (plain, [3, 1.0], {"x": 1})
    for found, array in zip(state["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(found, array.astype(array.dtype.newbyteorder("<")), strict=True)


@pytest.mark.parametrize("leaf", [np.array(["a"]), np.array([None]), np.ma.array([1]), {1: 2}, {1}, b"x"])
def test_what_cannot_be_saved_leaves_the_old_file(leaf, path):
    before = path.read_bytes()
    with pytest.raises(TypeError, match=r"cannot save model\.x"):
        Holder(x=leaf).save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_arrays_are_aligned_views_of_one_read_only_map(path):
    for array in (bitvec.load(path).state[name] for name in "ab"):
        assert (array.ctypes.data % 64, array.flags.writeable) == (0, False)
        while isinstance(array, np.ndarray):
            array = array.base
        assert isinstance(array.obj, mmap.mmap)


def test_the_safetensors_library_reads_it(path):
    assert safetensors.numpy.load_file(path)["model.a"].tolist() == list(range(50))


def test_every_changed_byte_and_every_cut_is_refused(path):
    content = path.read_bytes()
    header_bytes = 8 + int.from_bytes(content[:8], "little")
    with open(path, "r+b", buffering=0) as file:
        for at in range(len(content)):
            os.pwrite(file.fileno(), bytes([content[at] ^ 1 << at % 8]), at)
            with pytest.raises(ModelFileError, match=r"model\.bv"):
                bitvec.load(path, verify=at >= header_bytes)
            os.pwrite(file.fileno(), content[at : at + 1], at)
        for length in reversed(range(len(content))):
            file.truncate(length)
            with pytest.raises(ModelFileError, match=r"truncated|cut short|not a bitvec model"):
                bitvec.load(path, verify=False)


def test_verify_false_leaves_the_arrays_unread(path):
    path.write_bytes(path.read_bytes().replace(b"\x31\0\0\0", b"\x32\0\0\0"))
    assert bitvec.load(path, verify=False).state["a"][-1] == 50


def test_a_newer_version_is_named(path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(container, "VERSION", container.VERSION + 1)
        Holder().save(path)
    with pytest.raises(ModelFileError, match=f"format version {container.VERSION + 1}.*upgrade"):
        bitvec.load(path)


@pytest.mark.parametrize(
    "description",
    [*(f'{{"model":"{name}","state":1}}' for name in ("load", "os.system", "__class__")), "[" * 10**5, "7", "{}"],
    ids=range(6),
)
def test_a_file_can_name_nothing_but_a_model(description, path):
    with open(path, "wb") as file:
        container.write(file, description, {})
    with pytest.raises(ModelFileError):
        bitvec.load(path)


def test_a_link_and_permissions_are_kept(path):
    link = path.with_name("link.bv")
    link.symlink_to(path)
    path.chmod(0o640)
    Holder(n=8).save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, bitvec.load(path).state) == (True, 0o640, {"n": 8})


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.bv"):
        Holder(n=8).save(path)
    assert (bitvec.load(path).state["n"], os.listdir(path.parent)) == (7, [path.name])


KILLED_SAVE = """
import os, sys, bitvec
from bitvec.storage import container
def write_then_die(file, *_):
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
container.write = write_then_die
bitvec.Hopfield().save(sys.argv[1])
"""


def test_a_kill_during_save_leaves_the_old_file(path):
    ended = subprocess.run([sys.executable, "-c", KILLED_SAVE, path], cwd=os.path.dirname(bitvec.__path__[0]))
    assert (ended.returncode, bitvec.load(path).state["n"]) == (-signal.SIGKILL, 7)


def test_changes_under_the_lock_all_count(path):
    def count():
        for _ in range(5):
            with locked(path):
                Holder(n=bitvec.load(path).state["n"] + 1).save(path)

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert bitvec.load(path).state["n"] == 27
