"""Weka's ARFF files, rewritten as delimited text so that their cells stay as typed."""

import re
from typing import NamedTuple

ARFF_HEADER = re.compile(r"(?ims)\A(?:\s*%[^\n]*\n)*\s*@relation\s.*?^\s*@data[^\n]*\n")
_QUOTED = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
_QUOTED_OR_COMMENT = re.compile(rf"(?<![^\s,{{])({_QUOTED})|%.*")
_ATTRIBUTE = re.compile(
    rf"(?im)^\s*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(?:\{{([^\0]*?)\}}\s*$)?"
)
_LEVEL = re.compile(rf"{_QUOTED}|[^,\s][^,\n]*")


class Arff(NamedTuple):
    names: list[str]
    levels: dict[int, list[str]]  # of each nominal attribute, by position
    records: str  # with the quoting of CSV, and an empty line for a comment
    delimiter: str


def parse_arff(header: str, data: str) -> Arff:
    """`header` is the match of `ARFF_HEADER`, and `data` the text after it."""
    attributes = _ATTRIBUTE.findall(_QUOTED_OR_COMMENT.sub(r"\1", header))
    if not attributes:
        raise ValueError("The ARFF header has no @attribute line. Save the table as CSV.")
    if re.search(r"(?m)^[ \t]*\{", data) or re.search(r"(?im)^[ \t]*@end\s", header):
        raise ValueError("The ARFF file has sparse rows or relational attributes. Save it as CSV.")
    levels = {
        j: [_unquote(level.strip()) for level in _LEVEL.findall(declaration)]
        for j, (_, declaration) in enumerate(attributes)
        if declaration
    }
    unquoted = _QUOTED_OR_COMMENT.sub("", data)
    delimiter = next((mark for mark in ",\t " if mark in unquoted), ",")

    def convert_token(match: re.Match[str]) -> str:
        return '"' + _unquote(match[1]).replace('"', '""') + '"' if match[1] else ""

    # A quotation mark opens a CSV cell only if no space precedes it.
    padding = "|(?<![^,\n]) +" * (delimiter == ",")
    records = re.sub(_QUOTED_OR_COMMENT.pattern + padding, convert_token, data)
    return Arff([_unquote(name) for name, _ in attributes], levels, records, delimiter)


def _unquote(token: str) -> str:
    return re.sub(r"""\\(['"%\\])""", r"\1", token[1:-1]) if re.fullmatch(_QUOTED, token) else token
