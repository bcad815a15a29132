from flowkeeper.intake.commands import parse
from tests.fuzz import documents, markdown
from tests.fuzz.search import Target

TARGETS = {
    "commands": Target(markdown.hostile_comment, markdown.check_command, parse),
    "text": Target(markdown.hostile_text, markdown.check_text, markdown.sanitise),
    "flows": Target(documents.damaged_flow, documents.check_flow, documents.load_flow),
    "answers": Target(documents.damaged_answer, documents.check_answer, documents.read_answer),
}
