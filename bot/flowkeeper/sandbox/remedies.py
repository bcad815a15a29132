"""Why a sandbox won't start on this system, and what to do about it."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class System:
    platform: str
    bwrap: str | None
    in_container: bool = False
    apparmor_restricts: bool = False
    namespaces_off: bool = False


def this_system() -> System:
    bwrap = shutil.which("bwrap")
    switches = ("user/max_user_namespaces", "kernel/unprivileged_userns_clone")
    return System(
        platform=sys.platform,
        bwrap=bwrap and os.path.realpath(bwrap),
        in_container=Path("/.dockerenv").exists() or Path("/run/.containerenv").exists(),
        apparmor_restricts=_kernel_setting("kernel/apparmor_restrict_unprivileged_userns") == "1",
        namespaces_off="0" in map(_kernel_setting, switches),
    )


def _kernel_setting(name: str) -> str:
    try:
        return Path("/proc/sys", name).read_text().strip()
    except OSError:
        return ""


def remedy(system: System) -> str:
    if system.platform != "linux":
        return (
            "The sandbox needs Linux, so run Flowkeeper in a Linux virtual machine. For your own checkout, "
            "FLOWKEEPER_SANDBOX=none runs agents and tests with no isolation, as your user."
        )
    if system.bwrap is None:
        return "Install it: `sudo apt-get install bubblewrap` (Fedora: `sudo dnf install bubblewrap`)."
    if system.in_container:
        return (
            "A container blocks the sandbox by default. Start it with `--security-opt seccomp=unconfined "
            "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
        )
    if system.apparmor_restricts:
        profile = f"abi <abi/4.0>, profile flowkeeper-bwrap {system.bwrap} flags=(unconfined) {{ userns, }}"
        return (
            "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap: "
            f"`echo '{profile}' | sudo tee /etc/apparmor.d/flowkeeper-bwrap "
            "&& sudo apparmor_parser -r /etc/apparmor.d/flowkeeper-bwrap`."
        )
    if system.namespaces_off:
        return (
            "User namespaces are turned off. Turn them on: `sudo sysctl -e -w user.max_user_namespaces=15000 "
            "kernel.unprivileged_userns_clone=1`, and keep the same in /etc/sysctl.d/."
        )
    return (
        "See whether bubblewrap works for this user: `bwrap --unshare-all --ro-bind / / --proc /proc true`."
    )
