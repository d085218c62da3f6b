"""Follows a prompt that a pull request moves, renames or removes, and patches the config to fit."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import yaml

from grader.code.binding import DOCUMENT, bind
from grader.code.places import may_hold_prompt
from grader.config import CALL
from grader.config.editing import Editor, child, descendants, entry
from grader.config.file_vars import filled
from grader.config.suites import Declared, renamed
from grader.core import paths
from grader.core.errors import InputError
from grader.core.paths import from_folder
from grader.core.request import Composition, places, with_places
from grader.core.results import SuiteChange
from grader.core.text import listed
from grader.plan.side import RENAME_SIMILARITY, Side
from grader.prompts import Prompt
from grader.prompts.template import SEPARATE, names_something_else
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree
from grader.sources.edit import unified_diff
from grader.sources.prompt import cached_prompt

if TYPE_CHECKING:  # the search is loaded only where a prompt has moved, or has new variables
    from grader.code.finding import JudgedText

_MOST_PHRASES = 20
_MOST_FILES = 200


class Refactor(NamedTuple):
    """What has become of one suite's prompt."""

    moves: Mapping[str, str] = {}  # each place's new one
    renames: Mapping[str, str] = {}  # each variable's new name
    added: Mapping[str, object] = {}  # values for new variables
    hole: str | None = None  # the document's variable, where the config must now name it
    is_removed: bool = False

    def described(self, prompt: str) -> Iterator[str]:
        yield from [f"{prompt} is removed"] if self.is_removed else ()
        yield from (f"{old} moves to {new}" for old, new in self.moves.items())
        yield from (f"'{old}' is now '{new}'" for old, new in self.renames.items())
        yield from (f"the new '{name}' is given {value!r}" for name, value in self.added.items())


def follow(
    edited: Sequence[Declared], base: Side, head: Side, revisions: Revisions
) -> tuple[dict[str, bytes], SuiteChange | None]:
    """Gives head's config and fixtures as they should now read, and the change that tells of it."""
    stale = {}
    for suite in edited:
        is_named = suite.prompt == suite.written.prompt and suite.prompt
        entries = [
            position
            for position, own in enumerate(head.config.suites)
            if is_named
            and (own.prompt, own.id, own.tested_on)
            == (suite.prompt, suite.written.id, suite.written.tested_on)
        ]
        with suppress(InputError):  # the plan says what is wrong with it
            for position in entries:
                own = replace(suite, written=head.config.suites[position])
                if (found := _refactor(suite, own, base, head, revisions)) != Refactor():
                    stale[position] = suite, found
    if not (stale and head.config_file):
        return {}, None
    editors = [editor for editor in _edited(head, stale) if editor.after != editor.before]
    said = (part for suite, found in stale.values() for part in found.described(suite.prompt or ""))
    change = SuiteChange(
        subject="suite",
        action="changed",
        message=f"This run follows the code: {listed(dict.fromkeys(said), most=8)}. Commit this "
        "patch too, or later runs will stop.",
        patch="".join(unified_diff(editor.path, editor.before, editor.after) for editor in editors),
    )
    return {editor.path: editor.after.encode() for editor in editors}, change if editors else None


def _refactor(
    old: Declared, new: Declared, base: Side, head: Side, revisions: Revisions
) -> Refactor:
    reference = old.prompt or ""
    before = cached_prompt(base.tree, reference)
    moves = {}
    if not _loads(head.tree, reference):
        gone = [place for place in places(reference) if _is_gone(head.tree, place)]
        found = {
            place: _new_place(place, old, head, revisions)
            for place in gone or places(reference)[:1]
        }
        if not any(found.values()):
            return Refactor(
                is_removed=gone[:1] == places(reference)[:1] and gone[-1:] == places(reference)[-1:]
            )
        moves = {place: there for place, there in found.items() if there}
    reference = with_places(reference, lambda place: moves.get(place, place))
    return _refitted(before, reference, old, new, base, head, revisions)._replace(moves=moves)


def _loads(tree: Tree, reference: str) -> bool:
    with suppress(InputError):
        return cached_prompt(tree, reference) is not None
    return False


def _is_gone(tree: Tree, place: str) -> bool:
    """Tells whether the file, or a name of its selector, is no longer there."""
    path, selector = paths.split_selector(place)
    if not tree.is_file(path):
        return True
    words = set(re.findall(rb"\w+", tree.read(path)))
    return not words.issuperset(re.findall(rb"[^\W\d]\w*", (selector or "").encode()))


def _new_place(place: str, suite: Declared, head: Side, revisions: Revisions) -> str | None:
    """Finds the text that has come to be most like the old one. Raises InputError if two have."""
    from grader.code.finding import whole_file
    from grader.code.offers import offers_for
    from grader.code.search import Search

    assert revisions.base
    now, then = Search(revisions), Search(replace(revisions, head=revisions.base))
    path, selector = paths.split_selector(place)
    new_paths = {before: after for after, before in revisions.renames.items()}
    if isinstance(suite.prompt, Composition) and suite.prompt.parts[0] == (CALL, place):
        return renamed(place, new_paths) if path in new_paths else None
    own = (
        text for text in then.texts(path, _name(place)) if selector in (text.selector, *text.names)
    )
    old = next(own, None) or whole_file(revisions.base, path)
    taken = {
        at
        for other in head.suites
        if other.prompt != suite.prompt
        for at in places(other.prompt or "")
    }
    scores = {}
    for file in [file for file in revisions.changed_paths if head.tree.is_file(file)][:_MOST_FILES]:
        is_like = posixpath.splitext(file)[1] == posixpath.splitext(path)[1]
        if not (may_hold_prompt(file) or is_like):
            continue
        earlier = {text.selector: _likeness(old, text) for text in then.texts(file)}
        texts = now.texts(file) or (
            [whole_file(head.tree, file)] if is_like and not selector else []
        )
        for text in texts:
            gain = _likeness(old, text) - (
                earlier.get(text.selector, 0) if text.reference != place else 0
            )
            is_new = text.selector not in earlier and not text.likeness.ruled_out
            is_named = is_new and _name(text.reference) == _name(place)
            is_heir = is_named or (is_new and text.likeness.is_prompt and text.asks)
            if (
                gain >= RENAME_SIMILARITY or is_heir or new_paths.get(path) == text.reference
            ) and text.reference not in taken:
                scores[text] = (
                    gain,
                    gain + 0.3 * is_named + 0.2 * (text.is_request == old.is_request),
                )
    if not scores:
        phrases = re.findall(r"\w+(?: \w+){3}", old.text)[:_MOST_PHRASES]
        if phrases and {*now.containing(phrases)} - {*then.containing(phrases)}:
            raise InputError.at(path, "may have moved to a place that cannot be read")
        return None
    best = max(scores, key=lambda text: (scores[text][1], -text.selector.count(".")))
    is_sure = scores[best][0] >= RENAME_SIMILARITY or _name(best.reference) == _name(place)
    for other, (gain, _) in scores.items():
        is_part = other.wording & best.wording or other.text in best.text
        if not is_part and (gain >= RENAME_SIMILARITY or not is_sure):
            raise InputError.at(path, "may have moved to several places")
    if old.is_request and not best.is_request and not isinstance(suite.prompt, Composition):
        # The words have left the call, whose model and settings must stay in the test.
        for _, offer in offers_for(now, [best], now.texts(best.path)):
            return offer.reference
    return best.reference


def _name(place: str) -> str:
    path, selector = paths.split_selector(place)
    names = [name for name in (selector or "").split(".") if name and not name.isdigit()]
    return names[-1] if names else paths.stem(path)


def _likeness(old: "JudgedText", new: "JudgedText") -> float:
    """Gives the share of their words that two texts have in common, whatever their holes' names."""
    before, after = (
        re.findall(r"[\u3040-\u9fff]|\w+", re.sub(r"\{[^{}\n]*\}", "", one.text))
        for one in (old, new)
    )
    matcher = difflib.SequenceMatcher(None, before, after)
    return matcher.ratio() if matcher.quick_ratio() > RENAME_SIMILARITY / 2 else 0.0


def _refitted(
    before: Prompt,
    reference: str,
    old: Declared,
    new: Declared,
    base: Side,
    head: Side,
    revisions: Revisions,
) -> Refactor:
    """Finds the variables that are renamed or new, if head's config does not fit its prompt."""
    after, (earlier, given) = (
        cached_prompt(head.tree, reference),
        (_given(old, base), _given(new, head)),
    )
    hole = before.document_hole(earlier, old.written.document_var)
    was, are = (list(prompt.reading(earlier, hole).uses) for prompt in (before, after))
    names = _paired(
        [name for name in was if name not in are],
        [name for name in are if name not in was and name not in given],
    )
    renames = {name: names[name] for name in names if name in given}
    with suppress(InputError):
        if not renames and after.render(DOCUMENT, given, new.written.document_var):
            return Refactor()
    from grader.code.search import Search

    named = new.written.document_var
    new_hole = (
        named
        if named and named != old.written.document_var
        else names.get(hole or "", hole) or SEPARATE
    )
    if new_hole != hole and names_something_else(new_hole):
        return Refactor()  # the document has lost its place, which is an error
    known = {renames.get(name, name): value for name, value in given.items()}
    needed = bind(after, lambda _: (1,), known, hole=new_hole).variables.keys() - known.keys()
    stated = Search(revisions).arguments(reference, needed) if needed else {}
    values = bind(after, lambda _: (1,), known | stated, hole=new_hole).variables
    added = {name: value for name, value in values.items() if name not in known}
    if hole and new_hole != hole:
        renames[hole] = new_hole
    return Refactor({}, renames, added, new_hole if new_hole != named else None)


def _given(suite: Declared, side: Side) -> dict[str, object]:
    fixtures = side.fixtures(suite.written.fixtures, suite.written)
    own = {name: value for fixture in fixtures for name, value in fixture.vars.items()}
    return filled({**suite.written.vars, **own}, side.tree)


def _paired(gone: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Pairs names in their order or, where more come than go, by their spelling."""
    if len(gone) == len(new):
        return dict(zip(gone, new, strict=True))
    pairs: dict[str, str] = {}
    for name in gone:
        free = [other for other in new if other not in pairs.values()]
        pairs.update(zip([name], difflib.get_close_matches(name, free, 1, 0.3), strict=False))
    return pairs


def _edited(head: Side, stale: Mapping[int, tuple[Declared, Refactor]]) -> Iterator[Editor]:
    config = Editor(head.tree, head.config_file or "")
    root, folder = config.roots[0], head.config.folder
    listing = child(root, "suites")
    items = listing.value if isinstance(listing, yaml.SequenceNode) else [listing or root]
    removed = [items[position] for position, (_, found) in stale.items() if found.is_removed]
    if len(removed) == len(items):
        config.clear()
    elif listing and removed:
        config.rewrite(listing, removed)
    fixtures: dict[str, dict[str, str]] = {}
    for position, (suite, found) in stale.items():
        item, options = items[position], head.config.suites[position]
        for node in descendants(child(item, "prompt") or child(root, "prompt")):
            if there := isinstance(node.value, str) and found.moves.get(
                paths.join(folder, node.value)
            ):
                config.replace(node, _written(there, folder))
        if found.hole:
            config.set(item, "documentVar", found.hole)
        values = {
            new: options.vars[old] for old, new in found.renames.items() if old in options.vars
        }
        _set_variables(config, item, found.renames, {**values, **found.added})
        for fixture in head.fixtures(suite.written.fixtures, options) if found.renames else ():
            if own := {old: new for old, new in found.renames.items() if old in fixture.vars}:
                fixtures.setdefault(fixture.path, {}).update(own)
    yield config
    for path, renames in fixtures.items():
        editor = Editor(head.tree, path)
        for node in (node for root in editor.roots for node in descendants(root)):
            _set_variables(editor, node, renames, {})
        yield editor


def _written(reference: str, folder: str) -> object:
    if isinstance(reference, Composition):
        return [{name: from_folder(place, folder)} for name, place in reference.parts]
    return from_folder(reference, folder)


def _set_variables(
    editor: Editor, holder: yaml.Node, renames: Mapping[str, str], values: Mapping[str, object]
) -> None:
    """Renames the keys of its own `vars`, and adds those of the values that this leaves."""
    own, left = child(holder, "vars"), dict(values)
    for old, new in renames.items():
        if found := entry(own, old):
            editor.replace(found[0], new)
            left.pop(new, None)
    if own and own.value:
        for name, value in left.items():
            editor.set(own, name, value)
    elif left:
        editor.set(holder, "vars", left)
