"""Builds exported C for the host and for a Cortex-M3, and runs it."""

import os
import subprocess
from pathlib import Path

from tests.tools import require

WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
ARM = ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-O2", "--specs=picolibc.specs"]
# The board has 4 MB at address 0, which stands for flash, and 4 MB of RAM.
MEMORY = {"__flash": 0, "__flash_size": 4 << 20, "__ram": 0x20000000, "__ram_size": 4 << 20}
QEMU = ["qemu-system-arm", "-M", "mps2-an385", "-display", "none", "-monitor", "none", "-serial", "none"]
# A program that faults on the board spins for ever.
SECONDS = 150


def run(*command):
    # A sanitizer that was preloaded for Python's sake must not be loaded into these programs.
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    environment |= {"ASAN_OPTIONS": "detect_leaks=0", "CCACHE_DISABLE": "1"}
    words = list(map(str, command))
    return subprocess.run(
        words, capture_output=True, text=True, env=environment, stdin=subprocess.DEVNULL, timeout=SECONDS
    )


def output(*command):
    done = run(*command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def on_host(folder, *sources, flags=SANITIZERS):
    """Build the sources, by default the self-test, and return the finished process."""
    require("cc")
    sources = sources or (folder / "model.c", folder / "selftest.c")
    output("cc", *WARNINGS, *flags, "-I", folder, *sources, "-o", folder / "host")
    return run(folder / "host")


def require_arm():
    require("arm-none-eabi-gcc", "qemu-system-arm")
    if not Path(output("arm-none-eabi-gcc", "-print-file-name=picolibc.specs").strip()).is_file():
        require("picolibc-arm-none-eabi")


def arm_object(folder):
    require_arm()
    built, source = folder / "model.o", folder / "model.c"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        output(*ARM, *WARNINGS, "-fcallgraph-info=su", "-c", source, "-o", built)
    return built


def on_board(folder, main="selftest.c"):
    """The finished emulator. With -icount, its clock advances by one nanosecond an instruction."""
    image = folder / "board.elf"
    layout = [f"-Wl,--defsym={name}={value}" for name, value in MEMORY.items()]
    sources = [arm_object(folder), folder / main, "-I", folder]
    output(*ARM, *WARNINGS, "--oslib=semihost", "--crt0=semihost", *layout, *sources, "-o", image)
    return run(*QEMU, "-nic", "none", "-icount", "shift=0", "-semihosting", "-kernel", image)


def linked_sizes(folder):
    """Flash and static RAM of the model alone, with the library routines that it calls."""
    built, image = arm_object(folder), folder / "alone.elf"
    names = output("arm-none-eabi-nm", "-g", "--defined-only", built).split()[2::3]
    kept = [f"-Wl,-u,{name}" for name in names]
    layout = [f"-Wl,--defsym={name}={value}" for name, value in MEMORY.items()]
    output(*ARM, "-nostartfiles", f"-Wl,-e,{names[0]}", *kept, *layout, built, "-o", image)
    whole, own = (line.split() for line in output("arm-none-eabi-size", image, built).splitlines()[1:])
    return int(whole[0]) + int(whole[1]), int(own[1]) + int(own[2])


def deepest_stack(folder):
    """The most stack that any chain of the model's calls takes, by the compiler's own call graph."""
    lines = [line.split('"') for line in arm_object(folder).with_suffix(".ci").read_text().splitlines()]
    labels = {parts[1]: parts[3].split("\\n")[-1] for parts in lines if parts[0].startswith("node")}
    frames = {name: int(label.split()[0]) if "bytes" in label else 16 for name, label in labels.items()}
    calls = [(parts[1], parts[3]) for parts in lines if parts[0].startswith("edge")]

    def depth(name):
        return frames[name] + max((depth(callee) for caller, callee in calls if caller == name), default=0)

    return max(map(depth, frames))
