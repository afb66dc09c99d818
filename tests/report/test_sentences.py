"""The one table of sentences, against the code that uses it."""

import re
from pathlib import Path

import ilf
from ilf._utils.notes import Note
from ilf.describe import cautions
from ilf.describe.sentences import SENTENCES
from tests.report.made_up import awkward

PACKAGE = Path(ilf.__file__).parent
#: These keys are put together from a kind or a direction.
COMPUTED = re.compile(r"relation\.|remark\.(dag|rule)|pattern\.(same|exclusive)")


def test_every_sentence_is_used_and_every_key_has_one():
    files = [*PACKAGE.glob("describe/*.py"), *PACKAGE.glob("report/*.py")]
    files += PACKAGE.glob("report/templates/*")
    code = "".join(file.read_text("utf-8") for file in files if file.name != "sentences.py")
    topics = "|".join({key.partition(".")[0] for key in SENTENCES})
    used = set(re.findall(rf"""["']((?:{topics})\.\w+)["']""", code))
    used |= set(re.findall(r'say\(\s*"(\w+)"', code))
    assert used == {key for key in SENTENCES if key in used or not COMPUTED.match(key)}


def test_warnings_and_doubts_are_notes():
    d = awkward()
    notes = [*d.warnings, *cautions.doubts(d.cut(0.01).result)]
    assert len(notes) > len(d.warnings) > 0
    assert all(isinstance(note, Note) and note.is_doubt for note in notes)
