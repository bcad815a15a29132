"""Installs a Node project's dependencies, whatever is wrong that doesn't concern its tests."""

import re
from dataclasses import dataclass

from flowkeeper.toolchains.commands import OR_GO_ON
from flowkeeper.toolchains.projects.node_packages import NodeWorkspace
from flowkeeper.toolchains.projects.project import Files

ENV = {
    # Browsers come from hosts that setup can't reach.
    "CHROMEDRIVER_SKIP_DOWNLOAD": "true",
    "CYPRESS_INSTALL_BINARY": "0",
    "ELECTRON_SKIP_BINARY_DOWNLOAD": "1",
    "PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD": "1",
    "PUPPETEER_SKIP_CHROMIUM_DOWNLOAD": "true",
    "PUPPETEER_SKIP_DOWNLOAD": "true",
    "HUSKY": "0",
}
# The options of CI's own install that change what is installed.
CI_OPTION = re.compile(
    r"(?<!\S)--(?:legacy-peer-deps|install-links|install-strategy=\w+|include=\w+|shamefully-hoist|ignore-optional"
    r"|no-optional|no-strict-peer-dependencies|ignore-platform)(?!\S)"
)
# Later versions need a newer Node than many machines have, and read the same lock files.
NEWEST_PNPM = 10


@dataclass(frozen=True)
class Installer:
    name: str
    setup: list[str]
    env: dict[str, str]


def installer_of(workspace: NodeWorkspace, ci_commands: list[str]) -> Installer:
    """No script runs during the install, where one that fails would undo it. They get their turn after it."""
    files = workspace.files
    pinned = re.match(
        r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+(?:-[\w.]+)?)", workspace.root.manifest["packageManager"].text
    )
    name, version = pinned.groups() if pinned else (_manager(workspace, ci_commands), "")
    installs = [
        line for line in ci_commands if re.search(rf"\b{name}( (ci|i|install|clean-install)\b| -|$)", line)
    ]
    options = "".join(f" {option}" for option in dict.fromkeys(CI_OPTION.findall("\n".join(installs))))
    if name == "pnpm":
        return _pnpm(files, version, options)
    if name == "yarn":
        return _yarn(files, version, options)
    if not workspace.root.dependencies and not workspace.globs:
        return Installer("npm", [], {})
    # This follows the lock file as far as it is in step, and lets engines and peers disagree.
    install = f"npm install --no-save --no-audit --ignore-scripts --force{options}"
    return Installer("npm", [install, f"npm rebuild --force {OR_GO_ON}"], ENV)


def _manager(workspace: NodeWorkspace, ci_commands: list[str]) -> str:
    files = workspace.files
    locks = {"pnpm": "pnpm-lock.yaml", "npm": "package-lock.json", "yarn": "yarn.lock"}
    locked = [name for name, path in locks.items() if path in files]
    if "pnpm-workspace.yaml" in files:
        return "pnpm"
    in_ci = [name for name in locked if any(re.search(rf"\b{name}\b", line) for line in ci_commands)]
    return (in_ci or [name for name in locked if name != "npm"] or ["npm"])[0]


def _pnpm(files: Files, version: str, options: str) -> Installer:
    lock = re.match(r"lockfileVersion: '?([56])\.", files.text("pnpm-lock.yaml"))
    version = version or {"5": "7", "6": "8", "": str(NEWEST_PNPM)}[lock[1] if lock else ""]
    version = version if int(version.partition(".")[0]) <= NEWEST_PNPM else str(NEWEST_PNPM)
    lockfile = "--no-frozen-lockfile" if "pnpm-lock.yaml" in files else "--no-lockfile"
    relaxed = ["manage_package_manager_versions", "package_manager_strict", "engine_strict"]
    setup = [
        _install_tool(f"pnpm@{version}"),
        f"~/.tools/bin/pnpm install {lockfile} --ignore-scripts --config.engine-strict=false{options}",
        f"~/.tools/bin/pnpm rebuild --recursive {OR_GO_ON}",
    ]
    return Installer("pnpm", setup, ENV | {f"npm_config_{name}": "false" for name in relaxed})


def _yarn(files: Files, version: str, options: str) -> Installer:
    lock = re.search(r"(?m)^__metadata:\n +version: (\d+)", files.text("yarn.lock"))
    version = version or ("1" if not lock else "3" if int(lock[1]) < 8 else "4")
    if version.partition(".")[0] == "1":
        install = f"~/.tools/bin/yarn install --pure-lockfile --ignore-scripts{options}"
        setup = [_install_tool(f"yarn@{version}"), install, f"npm rebuild --force {OR_GO_ON}"]
        return Installer("yarn", setup, ENV | {"YARN_IGNORE_ENGINES": "true"})
    skip = "--skip-builds" if version.startswith("2") else "--mode=skip-build"
    setup = [
        _install_tool(f"@yarnpkg/cli-dist@{version}"),
        f"~/.tools/bin/yarn install --no-immutable {skip}",
        f"~/.tools/bin/yarn rebuild {OR_GO_ON}",
    ]
    # The runners are then found as with any other installer.
    return Installer("yarn", setup, ENV | {"YARN_NODE_LINKER": "node-modules"})


def _install_tool(package: str) -> str:
    return f"npm install -g --prefix ~/.tools {package}"
