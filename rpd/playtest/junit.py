"""The results as JUnit XML."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from rpd.playtest.results import RunReport

_INVALID_XML_CHARS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_junit_xml(runs: Sequence[RunReport]) -> bytes:
    totals = {
        "tests": str(len(runs)),
        "failures": str(sum(bool(run.failures) for run in runs)),
        "time": f"{sum(run.seconds for run in runs):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name="rpd playtest", errors="0")
    for run in runs:
        path, name = _sanitize_xml_text(str(run.path)), _sanitize_xml_text(run.name or run.path.name)
        case = ElementTree.SubElement(
            suite, "testcase", classname=path, name=name, file=path, time=f"{run.seconds:.3f}"
        )
        if failures := run.failures:
            failure = ElementTree.SubElement(case, "failure", message=_sanitize_xml_text(failures[0].message))
            failure.text = _sanitize_xml_text("\n\n".join(map(str, failures)))
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _sanitize_xml_text(text: str) -> str:
    return _INVALID_XML_CHARS.sub("\ufffd", text)
