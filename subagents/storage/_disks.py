"""Whether other hosts may share a file."""

import re
from pathlib import Path

import psutil

# Any other counts as shared, since network file systems go by many names.
_LOCAL = re.compile(r"ext\d|xfs|btrfs|zfs|f2fs|overlay|tmpfs|apfs|hfs|ufs|ntfs3?|refs", re.I)


def is_local(path: Path) -> bool:
    path = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    # The innermost, and of two at one place the later.
    mount = max(reversed(mounts), key=lambda m: len(m.mountpoint), default=None)
    if mount is None or "remote" in mount.opts.split(","):
        return False
    return bool(_LOCAL.fullmatch(mount.fstype))
