"""Gives a column of text the type that every one of its values has, and says what that changed."""

import functools
import re
from typing import NamedTuple

from ._body import TOTAL_LABEL
from ._database import identifier, literal
from ._formulas import is_escaped_sql
from ._spellings import (
    CODE,
    COMMA,
    DAY_FIRST,
    POINT,
    SPELLINGS,
    STANDARD,
    UNIT,
    Spelling,
)
from ._values import Values, is_marker
from ._wording import counted, shown

MAX_EXACT_DECIMALS = 6
MAX_EXACT_DIGITS = 18


class Conversion(NamedTuple):
    sql: str
    notes: list[str]  # each goes on from the column's name


class _Fit(NamedTuple):
    """How a spelling suits a whole column."""

    spelling: Spelling
    misfits: int
    first_misfit: tuple[int, str] | None


class TextColumn:
    """The column `cell` of the view `cells`, which holds text only."""

    def __init__(self, cell: str, values: Values, is_csv: bool, has_fractions: bool) -> None:
        self._cell = cell
        self._values = values
        self._sample = values.sample
        self._is_csv = is_csv
        self._has_fractions = has_fractions
        self._fits = self._try_spellings()
        self._readings = [fit.spelling for fit in self._fits if not fit.misfits]

    def proven_style(self) -> str | None:
        """What this column shows of how its file writes decimals or dates."""
        if len(self._readings) != 1 or self._is_whole_numbers:
            return None
        if self._has_fractions and self._readings[0] in STANDARD:
            return None  # A number that a sheet stored says nothing of how its author types one.
        return self._readings[0].style

    def conversion(
        self, name: str, styles_in_file: set[str | None], is_comma_separated: bool
    ) -> Conversion:
        if not self._readings:
            return self._as_text(self._misfit_notes(name))
        if self._readings[0].type == "NUMBER":
            objection = self._objection_to_numbers()
            if objection:
                return self._as_text([objection])
        if len(self._readings) == 1:
            return self._as_typed(self._readings[0], _serial_date_notes(name, self._sample))
        settled = [each for each in self._readings if each.style in styles_in_file]
        if len(settled) == 1:
            guess = f"could be read two ways, and was read with {settled[0].style} like the others"
            return self._as_typed(settled[0], [guess])
        with_point = [each for each in self._readings if each.style == POINT]
        if with_point and is_comma_separated and not self._values.first("contains(value, ',')"):
            # Where a point would mark thousands, files are written with semicolons.
            guess = f"was read with {POINT}, as is usual where commas separate the values"
            return self._as_typed(with_point[0], [guess])
        return self._as_text([self._ambiguity_note(name)])

    def _try_spellings(self) -> list[_Fit]:
        """For each style, the first spelling that suits every value, or else the closest."""
        best: dict[str, _Fit] = {}
        for spelling in SPELLINGS:
            if spelling.style in best and not best[spelling.style].misfits:
                continue
            if spelling.style == COMMA and not self._may_have_commas(best):
                continue
            if sum(map(spelling.fits, self._sample)) * 2 < max(len(self._sample), 1):
                continue
            fit = self._fit_of(spelling)
            if spelling.style not in best or fit.misfits < best[spelling.style].misfits:
                best[spelling.style] = fit
        return list(best.values())

    def _may_have_commas(self, best: dict[str, _Fit]) -> bool:
        """Whether a decimal comma could give another reading than a decimal point did."""
        if self._has_fractions:
            return False
        if POINT not in best or best[POINT].misfits:
            return True
        # Nobody writes a decimal comma after these signs.
        is_dollars = any(re.match(r"[-(]?[$£][^.]*$", value) for value in self._sample)
        could_fit = all(re.search(r"[.,]\d{3}(\D|$)|^[^.,]*$", value) for value in self._sample)
        return could_fit and not is_dollars and not self._is_whole_numbers

    @functools.cached_property
    def _is_whole_numbers(self) -> bool:
        has_mark = "contains(value, '.') OR contains(value, ',')"
        is_number = any(SPELLINGS[1].fits(value) for value in self._sample)
        return is_number and self._values.first(has_mark) is None

    def _fit_of(self, spelling: Spelling) -> _Fit:
        fits = f"regexp_full_match(value, {literal(spelling.pattern)})"
        if spelling.type != "NUMBER":  # 31 February has the right pattern.
            fits += f" AND {_cast(spelling, 'value')} IS NOT NULL"
        [(count, first)] = self._values.select("count(*), min((number, value))", f"NOT ({fits})")
        return _Fit(spelling, count, first)

    def _units(self) -> list[str]:
        """Currencies and percent signs, with "" for values that have none."""
        if self._readings[0] in STANDARD:
            return []
        found = self._values.select(f"DISTINCT regexp_extract(value, {literal(UNIT)})")
        return sorted(unit for (unit,) in found)

    def _objection_to_numbers(self) -> str | None:
        code = self._values.first(f"regexp_full_match(value, {literal(CODE)})")
        if code:
            return f"stays text, since it holds codes such as {shown([code])}"
        units = self._units()
        if len(set(units) - {""}) > 1 or ("%" in units and "" in units):
            mixed = " and ".join(unit or "plain numbers" for unit in units)
            return f"stays text, since it mixes {mixed}"
        return None

    def _misfit_notes(self, name: str) -> list[str]:
        closest = min(self._fits, key=lambda fit: fit.misfits, default=None)
        if closest is None or closest.first_misfit is None:
            return []
        number, value = closest.first_misfit
        kind = closest.spelling.type
        note = (
            f"stays text, since {counted(closest.misfits, 'value')} cannot be read as a "
            f"{kind.lower()} like the rest (first: {shown([value])} in row {number:,})"
        )
        if closest.spelling in STANDARD:
            note += f". {_cast(closest.spelling, identifier(name))} makes those NULL"
        return [note]

    def _ambiguity_note(self, name: str) -> str:
        example = self._values.first("regexp_matches(value, '[.,/-].')") or ""
        ways = [f"for {each.style}, {_hint(each, name, example)}" for each in self._readings]
        return f"stays text, since {shown([example])} can be read two ways. Use, {'; '.join(ways)}"

    def _as_text(self, notes: list[str]) -> Conversion:
        totals, example = self._values.count(f"regexp_full_match(value, {literal(TOTAL_LABEL)})")
        if totals:
            rows = f"{counted(totals, 'row')} like {shown([example])}"
            notes.append(f"has {rows}. If those are subtotals, leave them out of sums")
        cell = self._cell
        escaped = self._values.count(is_escaped_sql("value"))[0] if self._is_csv else 0
        if not escaped:
            return Conversion(cell, notes)
        count = counted(escaped, "value")
        notes.append(f"lost the apostrophe that kept {count} from being taken for a formula")
        return Conversion(f"if({is_escaped_sql(cell)}, substr({cell}, 2), {cell})", notes)

    def _as_typed(self, spelling: Spelling, notes: list[str]) -> Conversion:
        template = _cast(spelling, "{}")
        if spelling.type == "NUMBER":
            template = self._number_template(spelling)
        if spelling not in STANDARD:
            converted = f"value, CAST({template.replace('{}', 'value')} AS VARCHAR)"
            examples = self._values.select(converted, "regexp_matches(value, '[^0-9]')", limit=1)
            notes += [f"was converted, as in {shown([old])} to {new}" for old, new in examples]
        cell = self._cell
        markers, example = self._values.count(markers=True)
        if markers:
            notes.append(f"has NULL for {counted(markers, 'marker')} like {shown([example])}")
            cell = f"if({is_marker(cell)}, NULL, {cell})"
        return Conversion(template.replace("{}", cell), notes)

    def _number_template(self, spelling: Spelling) -> str:
        """DECIMAL where the digits allow, so that sums of money are exact."""
        text = spelling.sql("value")
        [(digits, decimals, is_float)] = self._values.select(
            f"max(strpos({text} || '.', '.') - 1 - starts_with({text}, '-')::INT),"
            f" max(greatest(strlen({text}) - strpos({text} || '.', '.'), 0)),"
            f" bool_or(regexp_matches({text}, '[eEf]'))"
        )
        plain = spelling.template
        is_percent = "%" in self._units()
        if is_float or decimals > MAX_EXACT_DECIMALS or digits + decimals > MAX_EXACT_DIGITS:
            return f"CAST({plain} AS DOUBLE)" + (" / 100" if is_percent else "")
        if not decimals and not is_percent:
            return f"CAST({plain} AS BIGINT)"
        # Text is cast far quicker to 18 digits, but a product of two such numbers can overflow.
        wide = f"CAST(CAST({plain} AS DECIMAL(18, {decimals})) AS DECIMAL(38, {decimals}))"
        return f"{wide} * 0.01" if is_percent else wide


def _serial_date_notes(name: str, sample: list[str]) -> list[str]:
    is_named_date = re.search("date|datum|fecha", name, re.IGNORECASE)
    if not is_named_date or not all(re.fullmatch(r"[2-5]\d{4}(\.\d+)?", each) for each in sample):
        return []
    return [f"may hold Excel's day numbers. DATE '1899-12-30' + {identifier(name)}::INT reads them"]


def _cast(spelling: Spelling, cell: str) -> str:
    sql_type = "DOUBLE" if spelling.type == "NUMBER" else spelling.type
    return f"TRY_CAST({spelling.sql(cell)} AS {sql_type})"


def _hint(spelling: Spelling, name: str, example: str) -> str:
    """SQL that reads an ambiguous column one way, short enough for a model to copy."""
    column = identifier(name)
    if spelling.type == "NUMBER":
        if re.fullmatch(r"-?[\d.,]+", example) is None:
            plain = spelling.sql(column)
        elif spelling.style == POINT:
            plain = f"replace({column}, ',', '')"
        else:
            plain = f"replace(replace({column}, '.', ''), ',', '.')"
        return f"TRY_CAST({plain} AS DECIMAL(18, 3))"
    parts = re.fullmatch(r"\d+([-/.])\d+\1(\d+)", example)
    if spelling.type != "DATE" or parts is None:
        return _cast(spelling, column)
    order = ["%d", "%m"] if spelling.style == DAY_FIRST else ["%m", "%d"]
    year = "%Y" if len(parts[2]) == 4 else "%y"
    return f"try_strptime({column}, '{parts[1].join([*order, year])}')::DATE"
