"""Reads a pom.xml."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
TEST_PROPERTY = re.compile(
    r"(maven\.test|surefire|failsafe|maven\.surefire)\..*|skip(Tests|ITs|Exec)|test|groups|excludedGroups"
    r"|argLine|jvm|enableAssertions|forkCount|forkMode|reuseForks|parallel|disableXmlReport"
)
TEST_ELEMENTS = ("testSourceDirectory", "testOutputDirectory", "testExcludes", "testIncludes")
TEST_GOALS = ("testCompile", "test-compile", "default-testCompile")
REFERENCE = re.compile(r"[$@]\{([^}]+)\}")


def parse(text: str) -> Element:
    """Without namespaces. An element named `invalid` holds the text of a file that is no XML."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError:
        root = Element("invalid")
        root.text = text
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def plugins(root: Element, *names: str) -> list[Element]:
    return [plugin for plugin in root.iter("plugin") if plugin.findtext("artifactId", "").strip() in names]


def settings_for_tests(text: str) -> object:
    root = parse(text)
    # Maven's own parser may accept what ours does not.
    if root.tag == "invalid":
        return text.strip() or []
    found = {element for element in root.iter() if _concerns_tests(element)}
    found.update(plugins(root, *TEST_PLUGINS))
    properties = root.findall(".//properties/*")
    wanted = {element for element in properties if TEST_PROPERTY.fullmatch(element.tag)}
    while True:
        found |= wanted
        named = {name for element in found for name in REFERENCE.findall("".join(element.itertext()))}
        if not (wanted := {element for element in properties if element.tag in named} - found):
            break
    for profile in root.iter("profile"):
        if not found.isdisjoint(profile.iter()):
            found.update(profile.findall("id"), profile.findall("activation"))
    return [
        [(part.tag, part.attrib, (part.text or "").split()) for part in element.iter()]
        for element in root.iter()
        if element in found
    ]


def _concerns_tests(element: Element) -> bool:
    if element.tag == "execution":
        return any((part.text or "").strip() in TEST_GOALS for part in element.iter() if part.tag != "phase")
    return element.tag in TEST_ELEMENTS
