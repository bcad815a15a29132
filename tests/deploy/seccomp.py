"""Loads the OCI seccomp profile on standard input with libseccomp, as a container's runtime does.

Then it opens a real sandbox, and prints what kind it got or why it got none.
"""

import ctypes
import json
import sys

from flowkeeper.sandbox.probe import probe
from flowkeeper.settings import load_settings

ALLOW, ERRNO, EQUAL = 0x7FFF0000, 0x00050000, 4


class Comparison(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_uint) for name in ("index", "operator")),
        *((name, ctypes.c_uint64) for name in ("value", "unused")),
    ]


def confine(profile):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    rules = ctypes.c_void_p(library.seccomp_init(ERRNO | profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        arguments = rule.get("args", [])
        assert rule["action"] == "SCMP_ACT_ALLOW" and all(each["op"] == "SCMP_CMP_EQ" for each in arguments)
        tests = (Comparison * len(arguments))(*((each["index"], EQUAL, each["value"]) for each in arguments))
        for name in rule["names"]:
            # The others are calls of other processors.
            if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:
                assert library.seccomp_rule_add_array(rules, ALLOW, number, len(tests), tests) == 0
    assert library.seccomp_load(rules) == 0


confine(json.load(sys.stdin))
status = probe(load_settings())
print(status.workspaces if status.works else status.cause)
