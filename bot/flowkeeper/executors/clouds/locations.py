"""Where a cloud's model is, by the variables that its SDK usually reads."""

import re

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.providers import provider_name, variable
from flowkeeper.message import Message

# These become part of a host's name or of a path.
_REGION = re.compile(r"[a-z]+(-[a-z0-9]+)*")
_PROJECT = re.compile(r"[a-z0-9][a-z0-9.:-]*")


def aws_region() -> str:
    return variable("AWS_REGION") or variable("AWS_DEFAULT_REGION") or ""


def google_project() -> str:
    return variable("GOOGLE_CLOUD_PROJECT") or ""


def google_location() -> str:
    return variable("GOOGLE_CLOUD_LOCATION") or "global"


def is_claude(model: str) -> bool:
    return "claude" in model.partition(":")[2].lower()


def why_unlocated(model: str, url: str | None) -> str | None:
    match provider_name(model):
        case "bedrock" if not _REGION.fullmatch(aws_region()):
            name, example = "AWS_REGION", "us-east-1"
        case "vertex" if not _PROJECT.fullmatch(google_project()):
            name, example = "GOOGLE_CLOUD_PROJECT", "my-project-123"
        case "vertex" if not _REGION.fullmatch(google_location()):
            name, example = "GOOGLE_CLOUD_LOCATION", "europe-west1"
        case "azure" if not url:
            name, example = "AZURE_OPENAI_ENDPOINT", "https://NAME.openai.azure.com"
        case _:
            return None
    return Message("The model `{model}` needs {variable}. Set it, like `{example}`.", model, name, example)


def cloud_url(route: Route) -> str:
    url = (route.url or "").rstrip("/")
    match provider_name(route.model):
        case "azure":
            # The portal also shows addresses that go on to a deployment and a version.
            return re.sub(r"(?<!/)/openai([/?].*)?$", "", url) + "/openai/v1"
        case "bedrock":
            return url or f"https://bedrock-runtime.{aws_region()}.amazonaws.com"
    location = google_location()
    hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
    return url or f"https://{hosts.get(location, f'{location}-aiplatform')}.googleapis.com"
