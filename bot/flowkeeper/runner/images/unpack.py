"""Pulls a pinned image, and unpacks it into a folder that is safe to mount."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Annotated

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_pascal

from flowkeeper.definitions.images import Reference
from flowkeeper.engine.toolchain import Image
from flowkeeper.message import Message
from flowkeeper.runner.images.errors import ImageError, detail, other_platform, too_large
from flowkeeper.runner.images.registry import connect
from flowkeeper.sandbox.bubblewrap import GENERATED
from flowkeeper.sandbox.folders import SYSTEM_TOOLS, disk_usage, remove
from flowkeeper.sandbox.watch import Watch
from flowkeeper.settings import Settings

# What a file costs, however empty it is.
BYTES_PER_FILE = 4096
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# A named pipe would join all the sandboxes that share the image. Without root, umoci makes no devices.
UNPACK = """
set -e
umoci raw unpack --rootless --image packed:image root
chmod -R u+rwX,ug-s,go-w root
find root ! -type f ! -type d ! -type l -delete
"""

Words = Annotated[list[str], BeforeValidator(lambda words: words or [])]


class ImageConfig(BaseModel):
    """How the image's author meant it to be run."""

    model_config = ConfigDict(alias_generator=to_pascal, validate_by_name=True, frozen=True)

    env: Words = []
    entrypoint: Words = []
    cmd: Words = []
    working_dir: str = ""
    user: str = ""
    # As "5432/tcp", and as paths.
    exposed_ports: Annotated[list[str], BeforeValidator(lambda names: list(names or ()))] = []
    volumes: Annotated[list[str], BeforeValidator(lambda names: list(names or ()))] = []
    # Docker's own, as ["CMD", "program", "argument"] or ["CMD-SHELL", "line"].
    healthcheck: Words = Field([], validation_alias=AliasPath("Healthcheck", "Test"))

    @property
    def variables(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in self.env if "\0" not in entry)
        return {name: value for name, equals, value in pairs if name and equals}


class _Description(BaseModel):
    architecture: str
    system: str = Field(alias="os")
    config: Annotated[ImageConfig, BeforeValidator(lambda config: config or {})] = ImageConfig()


class _Limit:
    """Measures a folder only once the disk has lost enough for it to be over the limit."""

    def __init__(self, folder: Path, most: float) -> None:
        self._folder, self._most = folder, most
        self._free, self._bound = self._free_now(), 0
        self.is_passed = False

    def check(self) -> bool:
        before, self._free = self._free, self._free_now()
        self._bound += max(0, *(was - now for was, now in zip(before, self._free, strict=True)))
        if self._bound > self._most:
            self.measure()
        return self.is_passed

    def measure(self) -> int:
        count = subprocess.run(["du", "-s", "--inodes", self._folder], env=SYSTEM_TOOLS, capture_output=True)
        files = int(count.stdout.partition(b"\t")[0] or 0)
        self._bound = max(disk_usage(self._folder), files * BYTES_PER_FILE)
        self.is_passed |= self._bound > self._most
        return self._bound

    def _free_now(self) -> tuple[int, int]:
        system = os.statvfs(self._folder.parent)
        return system.f_bavail * system.f_frsize, system.f_favail * BYTES_PER_FILE


def unpack(settings: Settings, image: Image, folder: Path, watch: Watch) -> tuple[Path, ImageConfig, int]:
    """The image's root within the empty `folder`, its configuration and its size. Raises ImageError."""
    source = f"docker://{Reference.parse(image.name).repository}@{image.digest}"
    most, root = settings.image_gigabytes * 2**30, folder / "workspace/root"
    with connect(settings, image.name, folder, watch, signs_in=image.signs_in) as registry:
        limit = _Limit(folder / "workspace/packed", most)
        try:
            # umoci reads no zstd.
            options = ["--quiet", "--remove-signatures", "--retry-times=2", "--dest-compress-format=gzip"]
            registry.skopeo("copy", *options, source, "oci:packed:image", overdue=limit.check)
        except ImageError:
            if limit.is_passed:
                raise too_large(image.name, settings.image_gigabytes) from None
            raise
        # The copy's configuration has lost the health check, which OCI's format has no place for.
        config = _config(image, registry.skopeo("inspect", "--config", "--raw", source))
        shell = registry.shell
        # Nothing that reads the image's files has the credential in reach.
        shell.write(f"{shell.scratch}/auth.json", b"")
        limit = _Limit(root, most)
        done = shell.run(UNPACK, overdue=limit.check)
    size = limit.measure()
    if limit.is_passed:
        raise too_large(image.name, settings.image_gigabytes)
    if done.exit_code != 0 or root.is_symlink() or not root.is_dir():
        raise _damaged(image, done.output)
    _prepare_etc(root / "etc")
    return root, config, size


def _config(image: Image, text: str) -> ImageConfig:
    try:
        description = _Description.model_validate_json(text)
    except (ValidationError, TypeError):
        raise _damaged(image, "its configuration is not a container image's") from None
    machine = platform.machine()
    if (description.system, description.architecture) != ("linux", ARCHITECTURES.get(machine, machine)):
        raise other_platform(image.name)
    return description.config


def _damaged(image: Image, errors: str) -> ImageError:
    message = Message(
        "The image `{image}` could not be unpacked: `{detail}`. Build it again, or use another.",
        image.name,
        detail(errors),
    )
    return ImageError(message)


def _prepare_etc(etc: Path) -> None:
    """Gives it plain files where a sandbox mounts its own, and nothing for the supervisor to load."""
    if etc.is_symlink() or not etc.is_dir():
        remove(etc)
        etc.mkdir()
    remove(etc / "ld.so.preload")
    for name, text in GENERATED.items():
        remove(etc / name)
        (etc / name).write_text(text)
