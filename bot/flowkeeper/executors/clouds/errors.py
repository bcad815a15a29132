"""What to tell a person when a cloud turns a call down."""

from flowkeeper.engine.protocol import Route
from flowkeeper.executors.clouds.locations import aws_region, google_location, google_project
from flowkeeper.executors.providers import provider_name
from flowkeeper.message import Message

# By cloud: its name, the usual ways to give it a credential, and the right that a call needs.
_TERMS = {
    "bedrock": (
        "AWS",
        "AWS_PROFILE, AWS_ACCESS_KEY_ID + AWS_SECRET_ACCESS_KEY, AWS_BEARER_TOKEN_BEDROCK",
        "bedrock:InvokeModelWithResponseStream",
    ),
    "vertex": (
        "Google Cloud",
        "GOOGLE_APPLICATION_CREDENTIALS, `gcloud auth application-default login`",
        "roles/aiplatform.user",
    ),
    "azure": (
        "Azure",
        "AZURE_OPENAI_API_KEY, AZURE_TENANT_ID + AZURE_CLIENT_ID + AZURE_CLIENT_SECRET, `az login`",
        "Cognitive Services OpenAI User",
    ),
}


def credential_source(route: Route) -> str:
    return route.key_variable or _TERMS[provider_name(route.model)][1]


def no_credential(route: Route, reason: str) -> str:
    cloud, ways, _ = _TERMS[provider_name(route.model)]
    return Message(
        "{cloud} gave no credential for `{model}` ({reason})."
        " Give the machine a role, or set or correct one of these: {ways}.",
        cloud,
        route.model,
        reason,
        ways,
    )


def sign_in_is_down(route: Route) -> str:
    return Message(
        "The service that signs in to {cloud} for `{model}` is unavailable. If it lasts, check the network.",
        _TERMS[provider_name(route.model)][0],
        route.model,
    )


def credential_refused(route: Route) -> str:
    cloud, _, right = _TERMS[provider_name(route.model)]
    return Message(
        "{cloud} refused the credential for `{model}`. Check that it is current ({ways}),"
        " that it has `{right}`, and that the account may use the model.",
        cloud,
        route.model,
        credential_source(route),
        right,
    )


def unknown_model(route: Route) -> str:
    match provider_name(route.model):
        case "bedrock":
            return Message(
                "Bedrock has no `{model}` on demand in {region}. Check AWS_REGION and the model's ID."
                " Most models need an inference profile's ID, which begins with `global.`, `us.` or `eu.`.",
                route.model,
                aws_region(),
            )
        case "vertex":
            return Message(
                "Vertex AI has no `{model}` for {project} in {location}. Check the name, GOOGLE_CLOUD_PROJECT"
                " and GOOGLE_CLOUD_LOCATION, and enable the model in Model Garden.",
                route.model,
                google_project(),
                google_location(),
            )
    return Message(
        "Azure has no deployment for `{model}`. Write the deployment's name after `azure:`,"
        " and check AZURE_OPENAI_ENDPOINT or its `url=`.",
        route.model,
    )
