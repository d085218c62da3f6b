"""Writes each language's table of words from Unicode CLDR: `python scripts/cldr_tables.py`."""

import datetime
import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

import babel
from babel import Locale
from babel.core import get_cldr_version, get_global
from babel.dates import format_date
from babel.localedata import locale_identifiers
from babel.numbers import get_territory_currencies

from grader.matching.language import UNSPACED, load_language
from grader.matching.reading import read
from grader.matching.scan import scan

FOLDER = Path(__file__).parents[1] / "grader/matching/words/cldr"
HEADER = f"# From Unicode CLDR {get_cldr_version()} by scripts/cldr_tables.py. See LICENSE."
# Their own files hold more than CLDR does. They add only to the list of all scale words.
WRITTEN_IN_FULL = ("en", "de", "fr", "es")
CURRENCIES = "USD EUR GBP JPY CNY CHF CAD AUD HKD SGD INR KRW BRL MXN RUB TRY SEK NOK DKK PLN AED"
FAMILIES = (
    "dollar",
    "pound",
    "franc",
    "peso",
    "rupee",
    "crown",
    "dinar",
    "dirham",
    "riyal",
    "rouble",
)
UNITS = {
    "%": "concentr-percent",
    "km": "length-kilometer",
    "m": "length-meter",
    "cm": "length-centimeter",
    "mm": "length-millimeter",
    "m²": "area-square-meter",
    "km²": "area-square-kilometer",
    "ha": "area-hectare",
    "kg": "mass-kilogram",
    "g": "mass-gram",
    "mg": "mass-milligram",
    "mcg": "mass-microgram",
    "t": "mass-tonne",
    "l": "volume-liter",
    "ml": "volume-milliliter",
    "kW": "power-kilowatt",
    "MW": "power-megawatt",
    "GW": "power-gigawatt",
    "kWh": "energy-kilowatt-hour",
    "MB": "digital-megabyte",
    "GB": "digital-gigabyte",
    **{f"{unit}s": f"duration-{unit}" for unit in ("second", "minute", "hour", "day")},
    **{f"{unit}s": f"duration-{unit}" for unit in ("week", "month", "year")},
}
# Spellings that writers take as equal: Arabic without hamza, Hindi without nukta or with a half
# letter for the dot, and Turkish capitals as Python lowers them.
VARIANTS = (("[أإآ]", "ا"), ("\u093c", ""), ("ंब", "म्ब"), ("ı", "i"))

Entries = Iterable[tuple[str, str]]  # each phrase, with the key that it is listed under


def plain(text: str) -> str:
    return read(text.replace("'.'", ".")).text.replace("İ", "i").lower().strip()


def listed(phrases: Iterable[str]) -> str:
    spellings = {phrase for phrase in phrases if phrase and "," not in phrase}
    for old, new in VARIANTS:
        spellings |= {re.sub(old, new, phrase) for phrase in spellings}
    return ", ".join(sorted(spellings))


def table(entries: Entries) -> dict[str, str]:
    """Lists a phrase under its first key, so that a language wins over its regions."""
    keys: dict[str, str] = {}
    for phrase, key in entries:
        keys.setdefault(phrase, key)
    return {
        key: phrases
        for key in dict.fromkeys(keys.values())
        if (phrases := listed(phrase for phrase in keys if keys[phrase] == key))
    }


def scales(locale: Locale, *, leading: bool = False) -> Iterator[tuple[str, str]]:
    for width in ("long", "short"):
        for _, patterns in sorted(locale.compact_decimal_formats.get(width, {}).items()):
            for size, pattern in patterns.items():
                before, zeros, after = re.split(
                    "(0*0|$)", pattern.pattern.split(";")[0], maxsplit=1
                )
                word = plain(before if leading else after).rstrip(".")
                if zeros and word and not plain(after if leading else before):
                    yield word, f"1e{len(size) - len(zeros)}"


def is_letter(word: str) -> bool:
    return len(word) == 1 and not re.match(f"[{UNSPACED}]", word)


def names(calendar: dict, width: str) -> Iterator[tuple[str, str]]:
    for context in ("format", "stand-alone"):
        for rank, name in calendar[context][width].items():
            yield plain(name).rstrip("."), str(rank)


def months(locale: Locale, width: str) -> Iterator[tuple[str, str]]:
    """Leaves out a month that is a number with a mark, as in Chinese: the dates' reader has it."""
    # Hebrew joins "in" to the name.
    joined = re.search(r"([^\x00-\u024f\W])MMMM", locale.date_formats["long"].pattern)
    for name, rank in names(locale.months, width):
        if len(name) > (1 if width == "wide" else 2) and not re.fullmatch(r"\d.*|m\d\d|.*月", name):
            yield name, rank
            if joined:
                yield joined[1] + name, rank


def date_literals(locale: Locale) -> Iterator[tuple[str, bool]]:
    """Yields the small words of a date, and whether each marks a year that comes first."""
    skeletons = (locale.datetime_skeletons.get(name) for name in ("yMMMM", "yQQQQ"))
    for pattern in filter(None, [locale.date_formats["long"], *skeletons]):
        if "%(G" in pattern.format:
            yield from ((plain(locale.eras[width][1]), False) for width in ("wide", "abbreviated"))
        parts = re.split(r"%\((\w)\w*\)s", pattern.format)
        for place in range(0, len(parts), 2):
            is_mark = place == 2 and parts[1] == "y" and len(parts) > 3
            word = plain(parts[place]).strip(", ")
            if word and (is_mark or any(map(str.isalpha, word))):
                yield word, is_mark


def quarter_noun(locale: Locale) -> set[str]:
    wide = locale.quarters["format"]["wide"].values()
    shared = set.intersection(*(set(plain(name).split()) for name in wide))
    return set(sorted(sorted(word for word in shared if len(word) > 2), key=len)[-1:])


def units(locale: Locale, *, leading: bool = False) -> Iterator[tuple[str, str]]:
    for code, name in UNITS.items():
        for width in ("long", "short"):
            patterns = locale._data["unit_patterns"].get(name, {}).get(width, {})
            for pattern in (patterns[form] for form in patterns if form != "per"):
                before, number, after = map(plain, pattern.partition("{0}"))
                word, other = (before, after) if leading else (after, before)
                # Short forms in Latin letters are the same everywhere, or are other words too.
                is_own = (width == "long" and len(word) > 1) or word > "\u036f"
                if number and word and is_own and not other and (code == "%" or not leading):
                    yield word.rstrip("."), code
    if leading and locale.percent_formats[None].pattern.startswith("%"):
        yield "%", "%"


def currency_names(locale: Locale, code: str) -> set[str]:
    plurals = locale._data["currency_names_plural"].get(code, {}).values()
    return {plain(name) for name in (locale.currencies.get(code, ""), *plurals)} - {code.lower()}


def currency_nouns(locale: Locale) -> Iterator[tuple[str, str]]:
    """Finds "dollar" as the word that the names of several dollars share, and no other name has."""
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for family, codes in load_language("en").currencies.items():
        for code in codes:
            for word in {word for name in currency_names(locale, code) for word in name.split()}:
                uses[word][family] += 1
    for word, families in sorted(uses.items()):
        family, count = families.most_common(1)[0]
        members = len(load_language("en").currencies[family])
        if family in FAMILIES and count >= max(2, members / 2, 0.8 * families.total()):
            yield word, family


def home_currencies(locale: Locale) -> list[str]:
    likely = get_global("likely_subtags").get(locale.language, "").rpartition("_")[2]
    return get_territory_currencies(locale.territory or likely)


def decimal_mark(locale: Locale) -> str:
    return "," if locale.number_symbols["latn"]["decimal"] == "," else "."


def language_table(locales: list[Locale]) -> dict[str, object]:
    """Takes the language first, and then its scripts and regions."""

    def everywhere(source, **options):
        return [entry for locale in locales for entry in source(locale, **options)]

    main, known = locales[0], load_language("en").currency_codes
    codes = dict.fromkeys([*everywhere(home_currencies), *CURRENCIES.split()])
    money = [
        (name, code)
        for locale in locales
        for code in codes
        for name in sorted(currency_names(locale, code))
        if code in known
    ]
    literals, all_scales = everywhere(date_literals), everywhere(scales)
    wide, short = everywhere(months, width="wide"), everywhere(months, width="abbreviated")
    quarters = [each for width in ("wide", "abbreviated") for each in names(main.quarters, width)]
    regions = [each for each in locales if each.territory and not each.script]
    first_field = main.date_formats["short"].format[:3]
    return {
        "name": main.english_name,
        "decimal_mark": decimal_mark(main),
        "other_mark_regions": [
            each.territory.lower() for each in regions if decimal_mark(each) != decimal_mark(main)
        ],
        "month_first_regions": ["", *(each.territory.lower() for each in regions)]
        * (first_field == "%(M"),
        "dotted_ordinals": "%(d)s." in main.date_formats["long"].format,
        "inflects_months": len(dict(months(main, "wide"))) > 12,
        "short_months": listed(dict(short).keys() - dict(wide).keys()),
        "year_marks": listed(word for word, is_mark in literals if is_mark),
        "scales": table(each for each in all_scales if not is_letter(each[0])),
        "scale_letters": table(each for each in all_scales if is_letter(each[0])),
        "leading_scales": table(
            each for each in everywhere(scales, leading=True) if len(each[0]) > 2
        ),
        "months": table(wide + short),
        "quarters": table(each for each in quarters if not re.fullmatch(r"q?\d", each[0])),
        "date_words": table(
            [
                *((word, "of") for word, is_mark in literals if not is_mark),
                *((word, "quarter") for word in quarter_noun(main)),
                *((name, "weekday") for name, _ in names(main.days, "wide")),
            ]
        ),
        "units": table([*everywhere(units), *money]),
        "leading_units": table(everywhere(units, leading=True)),
        "currency_names": table(everywhere(currency_nouns)),
    }


def as_toml(entries: dict[str, object]) -> str:
    def line(key: str, value: object) -> str:
        name = key if re.fullmatch(r"\w+", key, re.ASCII) else f'"{key}"'
        return f"{name} = {json.dumps(value, ensure_ascii=False)}"

    lines = [HEADER]
    for key, value in entries.items():
        if value and isinstance(value, dict):
            lines += ["", f"[{key}]", *(line(*each) for each in value.items())]
        elif value:
            lines.append(line(key, value))
    return "\n".join(lines) + "\n"


def is_surely_a_scale(word: str, size: str) -> bool:
    """Says whether a word after digits is a scale in whatever text it stands."""
    if " " in word:
        return False
    if re.match(f"[{UNSPACED}]", word):
        return True
    if word > "\u036f":
        return len(word) > 2
    is_large = Decimal(size) >= 1_000_000
    return len(word) > 5 or (is_large and bool(re.fullmatch("[^aeiou]{3,}", word)))


def is_written(code: str, entries: dict[str, object]) -> bool:
    """Writes a language's table, if it has scale words and the dates that CLDR writes read back."""
    if not entries["scales"] and not entries["leading_scales"]:
        return False
    path = FOLDER / f"{code}.toml"
    path.write_text(as_toml(entries), encoding="utf-8")
    for day in (datetime.date(2027, month, month + 10) for month in range(1, 13)):
        found = scan(format_date(day, "long", locale=code), code).dates
        if [str(date.period) for date in found if date.period.year] != [str(day)]:
            path.unlink()
            return False
    return True


def main() -> None:
    by_language = defaultdict(list)
    for identifier in sorted(locale_identifiers()):
        if identifier != "root":
            by_language[identifier.partition("_")[0]].append(Locale.parse(identifier))
    tables, every_scale = {}, set()
    for code, locales in by_language.items():
        found = [each for locale in locales for each in scales(locale)]
        every_scale |= {word for word, size in found if is_surely_a_scale(word, size)}
        if code not in WRITTEN_IN_FULL:
            tables[code] = language_table(locales)
    for old in FOLDER.glob("[a-z]*.toml"):
        old.unlink()
    rest = {code: tables.pop(code) for code in list(tables) if not is_written(code, tables[code])}
    index = {
        "decimal_comma": [code for code, each in rest.items() if each["decimal_mark"] == ","],
        "language_names": {str(each["name"]).lower(): code for code, each in tables.items()},
    }
    (FOLDER / "_index.toml").write_text(as_toml(index), encoding="utf-8")
    # Every run with a number reads this, and a literal string is far quicker to parse.
    scale_words = f"{HEADER}\nwords = '''{listed(every_scale)}'''\n"
    (FOLDER / "_scales.toml").write_text(scale_words, encoding="utf-8")
    shutil.copy(
        Path(babel.__file__).with_name("locale-data") / "LICENSE.unicode", FOLDER / "LICENSE"
    )
    print(f"Wrote {len(tables)} languages to {FOLDER}")


if __name__ == "__main__":
    main()
