import pytest

from flowkeeper.definitions.catalog import load_catalog
from flowkeeper.definitions.devcontainer import Devcontainer, Unusable
from flowkeeper.definitions.errors import DefinitionError

AS_SAVED = """\ufeff// For format details, see https://example.com/devcontainer.json
{\r
\t"name": "Shop /* not a comment */ \\" // nor this", /* "image": "other",
\t*/ "image": "registry.example.com/team/dev:1-3.12", // "build": {}
\t"features": {},
\t"forwardPorts": [3000, /* last */ ],
}
"""


def image_of(text):
    return Devcontainer("", text.encode()).image()


def test_comments_last_commas_and_a_bom_change_nothing():
    assert image_of(AS_SAVED) == "registry.example.com/team/dev:1-3.12"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"build": {"dockerfile": "Dockerfile"}}', "It has `build`"),
        ('{"dockerComposeFile": ["compose.yml"], "service": "app"}', "It has `dockerComposeFile`"),
        ('{"image": "debian", "features": {"example.com/node:1": {}}}', "It has `features`"),
        ('{"image": "python:${localEnv:VERSION}"}', "has a variable"),
        ('{"image": 3}', "no image's name"),
        ("[]", "is missing"),
        ('/* one\ntwo */ {\n"image" "debian"}', "at line 3"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=range(8),
)
def test_one_that_cannot_be_used_says_why(text, cause):
    with pytest.raises(Unusable, match=cause):
        image_of(text)


def configured(text):
    return load_catalog({".github/flowkeeper.yml": f"image: {text}".encode()}).config.image


def test_the_configuration_names_an_image_or_none():
    assert [configured(text) for text in ("python:3.10", "none", "None", "false", "off")] == [
        "python:3.10",
        *["none"] * 4,
    ]
    with pytest.raises(DefinitionError, match="can't be an image's name"):
        configured("docker://python:3.13")
