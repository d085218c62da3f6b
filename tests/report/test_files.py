import re
from pathlib import Path

import pytest
from pydantic.alias_generators import to_camel

from grader.core.errors import InputError
from grader.core.results import Document, Report, Row, Sample, Suite
from grader.report.files import write_reports
from tests.support.reports import typical


def test_every_view_is_written_into_new_folders(tmp_path):
    starts = {"json": "{", "markdown": "### ❌", "html": "<!doctype html>", "junit": "<?xml"}
    paths = {view: tmp_path / "out" / view for view in starts}
    write_reports(typical(), **paths)
    for view, start in starts.items():
        assert paths[view].read_text(encoding="utf-8").startswith(start)
    assert Report.model_validate_json(paths["json"].read_bytes()) == typical()


def test_a_bad_path_is_named_and_loses_no_other_file(tmp_path):
    with pytest.raises(InputError) as raised:
        write_reports(typical(), json=tmp_path, markdown=tmp_path / "report.md")
    assert str(raised.value) == f"{tmp_path}: cannot be written: Is a directory"
    assert (tmp_path / "report.md").exists()


@pytest.mark.parametrize("part", [Report, Suite, Document, Row, Sample])
def test_the_manual_has_every_field_of_the_json(part):
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text(encoding="utf-8")
    section = manual.split(f"### {part.__name__}\n")[1].split("###")[0]
    names = "".join(line.split("|")[1] for line in section.splitlines() if line.startswith("|"))
    stored = {to_camel(name) for name, field in part.model_fields.items() if not field.exclude}
    assert set(re.findall(r"`(\w+)`", names)) == stored
