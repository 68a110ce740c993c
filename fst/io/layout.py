"""What separates a table's fields, where its header is, and which of its quotes are meant."""

import re
from collections.abc import Callable, Sequence
from itertools import product

SPACES = " "  # as a separator, any run of spaces and tabs
MOST_TITLE_LINES = 60
_SEPARATORS = ("\t", ",", ";", "|", SPACES)
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


def plain_name(name: str) -> str:
    """A column name without case, padding or the # that starts some headers."""
    return name.strip().lstrip("#").strip().casefold()


def find_layout(
    lines: Sequence[str], is_header: Callable[[set[str]], bool] | None = None
) -> tuple[str, int | None]:
    """The separator of a table that starts with these lines, and which of them is its header."""
    best, found = (False, False), None
    for (row, line), separator in product(enumerate(lines[:MOST_TITLE_LINES]), _SEPARATORS):
        if is_header and is_header(set(map(plain_name, names := cells(line, separator)))):
            # A title may use a column's name too, but seldom has the table's shape and separator.
            following = cells(lines[min(row + 1, len(lines) - 1)], separator)
            merit = (len(following) == len(names), separator != SPACES)
            if found is None or merit > best:
                best, found = merit, (separator, row)
            if all(merit):
                break
    if found:
        return found
    by_spaces, by_tabs = ({len(cells(line, mark)) for line in lines} for mark in (SPACES, "\t"))
    if len(by_spaces) == 1 and max(by_spaces) > min(by_tabs) > 1:  # PLINK's files may mix the two
        return SPACES, None
    for mark in "\t;,":
        # A comma separates fields only if it ends the first, since a later one may be part of a list.
        pattern = ".*\t" if mark == "\t" else f" *({_QUOTED}|[^ {mark}]*) *{mark}"
        if 2 * sum(bool(re.match(pattern, line)) for line in lines) > len(lines):
            return mark, None
    return SPACES, None


def cells(line: str, separator: str) -> list[str]:
    """A quote that does not enclose a whole field of the line hides no separator."""
    if separator == SPACES:
        line = re.sub("[ \t]+", " ", line).strip(" ")
    if '"' not in line:
        return line.split(separator)
    fields = re.findall(f"(?:^|[{separator}])(?: *({_QUOTED}) *(?![^{separator}])|([^{separator}]*))", line)
    return [quoted[1:-1].replace('""', '"') if quoted else _without_stray(bare) for quoted, bare in fields]


def _without_stray(cell: str) -> str:
    return cell.strip(' "') if cell.count('"') % 2 else cell


def with_sound_quotes(text: str, separator: str, width: int) -> str:
    """The same rows, each on one line and with no quote but around whole fields."""

    def joined(field: re.Match[str]) -> str:
        """Line breaks belong to a field unless they part whole rows, each with a stray quote."""
        if "\n" not in field[0]:
            return field[0]
        lines = text[text.rfind("\n", 0, field.start()) + 1 : text.find("\n", field.end())].split("\n")
        rows = sum(len(cells(line, separator)) == width for line in lines)
        return field[0] if rows > 1 else field[0].replace("\n", " ")

    def quoted(line: re.Match[str]) -> str:
        return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells(line[0], separator))

    text = text.replace("\r\n", "\n").replace("\r", "\n") + "\n"
    inside = f"[^{separator}\n]"
    text = re.sub(f'"(?<!{inside}")[^"]*+(?:""[^"]*+)*+"(?!{inside})', joined, text)
    sound = f'(?:"[^"\n]*+(?:""[^"\n]*+)*+"|[^"{separator}\n]*+)'
    return re.sub(f'(?m)^(?=.*")(?!{sound}(?:[{separator}]{sound})*+$).+', quoted, text)
