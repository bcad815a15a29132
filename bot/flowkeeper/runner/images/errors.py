"""Why an image can't be had, and what to do about it."""

import re
from collections.abc import Mapping

from flowkeeper.message import Message
from flowkeeper.runner.failure import JobFailed

DETAIL_CHARACTERS = 300
_DENIED = re.compile(r"unauthorized|authentication required|denied|invalid username|\b40[13] [A-Z(]")
_TOO_OFTEN = re.compile(r"(?i)too ?many ?requests")
_UNKNOWN = re.compile(r"manifest unknown|name unknown|not found|\b404 [A-Z(]")


class ImageError(JobFailed):
    def __init__(self, message: str) -> None:
        super().__init__("toolchain", message)


class ImageTooLarge(ImageError):
    pass


def too_large(name: str, gigabytes: float) -> ImageTooLarge:
    message = Message(
        "The image `{image}` is over the limit of {gigabytes:g} GB. Use a smaller one, or ask the operator"
        " to raise FLOWKEEPER_IMAGE_GIGABYTES.",
        name,
        gigabytes,
    )
    return ImageTooLarge(message)


def detail(errors: str) -> str:
    """The end of a tool's last line, where Go puts the cause. A registry may have written it."""
    line = errors.strip().rpartition("\n")[2]
    line = re.sub(r'^time=.*? msg="(.*)"\s*$', r"\1", line).replace("\\n", " ")
    # The address of a download may be signed.
    words = re.sub(r'\?[^\s"]*|[\\"`]', "", line).split()
    return " ".join(words)[-DETAIL_CHARACTERS:] or "no reason given"


def explained(name: str, errors: str, refused: Mapping[str, str], *, has_login: bool) -> ImageError:
    """`errors` are skopeo's, and `refused` has the hosts that the proxy did not reach."""
    said = detail(errors)
    for host, reason in refused.items():
        message = Message(
            "The image `{image}` could not be pulled from {host}: {reason}. Check its name, or ask the"
            " operator to let Flowkeeper reach that host.",
            name,
            host,
            reason,
        )
        return ImageError(message)
    if _DENIED.search(said) and has_login:
        message = Message(
            "The registry refused the credential for the image `{image}`. Check the image's name, and ask"
            " the operator to correct FLOWKEEPER_IMAGE_LOGINS.",
            name,
        )
    elif _DENIED.search(said):
        message = Message(
            "The image `{image}` doesn't exist, or is private. Check its name. For a private image, ask the"
            " operator for a credential in FLOWKEEPER_IMAGE_LOGINS that this repository may use. A public"
            " repository gets one only with `public: true`, and a fork's pull request with `forks: true`.",
            name,
        )
    elif _TOO_OFTEN.search(said):
        message = Message(
            "The registry of the image `{image}` limits how often this machine may pull. Try again later, or"
            " ask the operator for a credential in FLOWKEEPER_IMAGE_LOGINS.",
            name,
        )
    elif _UNKNOWN.search(said):
        message = Message("The registry has no image `{image}`. Check its name and its tag.", name)
    elif "x509" in said:
        message = Message(
            "The registry of the image `{image}` has a certificate that this machine doesn't trust. Ask the"
            " operator to add its authority to the system's certificates, or to SSL_CERT_FILE.",
            name,
        )
    elif "no image found in" in errors:
        return other_platform(name)
    else:
        message = Message(
            "The image `{image}` could not be pulled: `{detail}`. Check its name, and that its registry is"
            " up.",
            name,
            said,
        )
    return ImageError(message)


def other_platform(name: str) -> ImageError:
    message = Message(
        "The image `{image}` is not built for this machine's system and processor. Use one that is.", name
    )
    return ImageError(message)
