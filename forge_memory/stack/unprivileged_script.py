"""A script that lets root run a program as another user: unprivileged_script.py WAY UID GID PROGRAM...

The program can still enter folders that only root may, so nobody's permissions have to change. Linux only.
"""

import ctypes
import os
import sys

READ_CAPABILITY = "read-capability"
USER_NAMESPACE = "user-namespace"
FILE_CAPABILITY = "file-capability"

_CAP_DAC_OVERRIDE = 1
_CAP_DAC_READ_SEARCH = 2
_CAPABILITY_VERSION_3 = 0x20080522
_CLONE_NEWUSER = 0x10000000
_PR_SET_SECUREBITS = 28
_PR_SET_NO_NEW_PRIVS = 38
_PR_CAP_AMBIENT = 47
_PR_CAP_AMBIENT_RAISE = 2
_SECBIT_NO_SETUID_FIXUP = 4


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


def _prctl(option: int, first: int, second: int = 0) -> None:
    _call("prctl", option, *(ctypes.c_ulong(value) for value in (first, second, 0, 0)))


def _become_user_keeping(capability: int, uid: int, gid: int) -> None:
    # Without this bit the capability is lost on setuid, and ignored by access(), which Postgres calls.
    _prctl(_PR_SET_SECUREBITS, _SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    effective = permitted = inheritable = 1 << capability
    _call("capset", header, (ctypes.c_uint32 * 6)(effective, permitted, inheritable, 0, 0, 0))
    _prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability)


def _appear_as_user(uid: int, gid: int) -> None:
    maps = {"setgroups": "deny", "uid_map": f"{uid} {os.geteuid()} 1", "gid_map": f"{gid} {os.getegid()} 1"}
    _call("unshare", _CLONE_NEWUSER)
    for name, content in maps.items():
        descriptor = os.open(f"/proc/self/{name}", os.O_WRONLY)
        os.write(descriptor, content.encode())
        os.close(descriptor)


def main() -> None:
    way, uid, gid, *program = sys.argv[1:]
    try:
        if way == USER_NAMESPACE:
            _appear_as_user(int(uid), int(gid))
        else:
            capability = _CAP_DAC_READ_SEARCH if way == READ_CAPABILITY else _CAP_DAC_OVERRIDE
            _become_user_keeping(capability, int(uid), int(gid))
        _prctl(_PR_SET_NO_NEW_PRIVS, 1)
        os.execv(program[0], program)
    except (OSError, AttributeError) as error:
        sys.exit(f"{way}: {error}")


if __name__ == "__main__":
    main()
