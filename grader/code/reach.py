"""A suite's reach in source code, and the differences in it that no request shows.

The reach is a backward slice: all that the model's call and the function's result are computed
from. What the requests show is taken out of it. Whatever is left must be the same on both sides.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from grader.code import naming
from grader.code.expressions import place_of
from grader.code.flow import Walk
from grader.code.places import may_hold_prompt
from grader.code.program import Program
from grader.code.scopes import Definition, Scope, defined_by, type_name
from grader.code.settings import changed_settings
from grader.code.source_file import DEEPEST_CALL
from grader.code.syntax import SyntaxNode, names_in
from grader.code.terms import NOTHING, Exit, Mark, Term
from grader.code.values import bounded
from grader.config.formats import parse_data
from grader.config.text import read_text, text_or_nothing
from grader.core import limits, paths
from grader.core.errors import InputError
from grader.core.results import Untested
from grader.core.text import fold
from grader.prompts.prompt import Selected, Shown
from grader.prompts.settings import is_setting
from grader.prompts.template import LineSpan, look_up
from grader.revisions.pair import Revisions
from grader.revisions.tree import Tree

_MOST_STEPS = limits.MAX_SOURCE_STEPS
_ROUNDS = 4  # from the prompt, through what wraps it, to the function that sends it
_TEXT_OF_REPLY = (
    r"(?i)(?:\.choices\.0)?\.message\.(?:content|parsed)|\.(?:output_)?(?:text|parsed)"
    r"|(?:\.output\.message)?\.content\.0\.text|\.parsed_output"
)
_ON_THE_WAY_IN = "The request is computed from this code, and no request shows what it does."
_ON_THE_WAY_OUT = "The model's reply passes through this code, which mustkeep does not run."


class Slice:
    """The code that can change one side's summaries."""

    def __init__(self, shown: Shown, revisions: Revisions) -> None:
        self.program, self.revisions = Program(shown, revisions), revisions
        self._results: list[Term] = []
        self._walked: set[int] = set()
        self.senders: list[tuple[str, str]] = []  # each function that asks the model, by its file
        self.is_whole = False
        with suppress(InputError), bounded("", _MOST_STEPS):
            words = [word for selected in shown.selected for word in self._start(selected)]
            for _ in range(_ROUNDS):
                words = [more for word in dict.fromkeys(words) for more in self._users(*word)]
            self.program.depth = DEEPEST_CALL  # from here on, only what lies far off is walked
            # A parameter is known by its name or by its position, so that either may change.
            self.left = [_everything(self, by_position) for by_position in (False, True)]
            self.is_whole = True

    @property
    def changed_files(self) -> set[str]:
        return self.program.files.keys() & self.revisions.changed_paths

    @property
    def roots(self) -> list[Term]:
        """Gives the calls that send the prompt and their results, or else what holds the prompt."""
        asks = self.program.asks
        wanted = Mark.REPLY if asks else Mark.PROMPT
        results = (term for term in self._results if wanted in term.marks)
        return [*asks, *(Term("other", "result", (_answer(term),), term.node) for term in results)]

    @property
    def is_used(self) -> bool:
        return bool(self.program.asks)

    @property
    def labels(self) -> set[str]:
        """Gives the keys and literals within it, among which are the variables that it fills."""
        terms = (term for root in self.roots for term in root.within())
        return {term.label.strip("{}$ ") for term in terms if term.kind in ("pair", "literal")}

    def _start(self, selected: Selected) -> Iterator[tuple[str, str]]:
        """Walks the selected code. Yields what other code calls it, unless it asks the model."""
        path, keys = selected.path, [key for key in selected.keys if not key.isdecimal()]
        if not paths.is_source_file(path):
            yield from ((name, "") for name in selected.names_in_code)
            # A plain word counts only in a file that speaks of that folder, or of prompts.
            yield from (
                (name, f"{posixpath.dirname(path)}/prompt") for name in selected.quoted_stems
            )
        elif file := self.program.file(path):
            lines = {at.span.first for at in self.program.shown.places if at.span.path == path}
            scopes = [scope for scope in file.nested() if scope.name in keys][-1:] or file.nested()
            entries = _code_of(scopes)
            named = [
                (scope, node)
                for scope, node in entries
                if {name.rpartition(".")[2] for name in defined_by(node)} & {*keys}
            ]
            entries = named or [(s, node) for s, node in entries if lines & {*node.span.numbers}]
            for scope, node in entries:
                if names := self._walk(scope, node, keys[-1:] or [""]):
                    yield from ((name, path) for name in (*names, *([] if named else keys[-1:])))

    def _users(self, word: str, home: str) -> Iterator[tuple[str, str]]:
        """Walks the code that names the word, which `home` defines."""
        folder = posixpath.dirname(home)
        ways = posixpath.basename(folder), paths.stem(home)
        pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
        for path in filter(may_hold_prompt, self.revisions.mentioning(word)):
            text = text_or_nothing(self.program.shown.tree, path)
            is_near = posixpath.dirname(path) == folder or any(
                way and way.lower() in text.lower() for way in ways
            )
            if (is_near or not home) and pattern.search(text):
                yield from self._users_in(path, pattern, word)

    def _users_in(self, path: str, word: re.Pattern[str], name: str) -> Iterator[tuple[str, str]]:
        if file := self.program.file(path):
            taken = (at for at in file.imports if name in at.names or f"/{name}" in at.module)
            aliases = [alias for item in taken for alias in item.local[-1:]]
            for scope, node in _code_of(file.nested()):
                text = node.text + (node.embedded or "")
                if word.search(text) or any(alias in text for alias in aliases):
                    yield from ((own, path) for own in self._walk(scope, node, [name, *aliases]))

    def _walk(self, scope: Scope, node: SyntaxNode, words: Sequence[str]) -> list[str]:
        """Walks a function or a statement. Gives its names if it holds the prompt unsent."""
        if node.raw.id in self._walked:
            return []
        self._walked.add(node.raw.id)
        program, walk = self.program, self.program.walk(scope)
        asked, met, names = len(program.asks), len(program.closures), [*defined_by(node)]
        values = [program.value(scope, name) or NOTHING for name in names]
        if node.kind != "function" and not any(value.marks for value in values):
            values.append(walk.statement(node))
        for value in values:  # which grows with the functions within it that nothing calls
            if isinstance(definition := value.meaning, Definition):
                own = [other for other in definition.nodes if other.raw == node.raw]
                chosen = definition._replace(nodes=own or definition.nodes)
                inner, result, _ = walk.enter(Term("function", meaning=chosen), None)
                values += [result, *([] if result.has_reply else _handed_on(inner))]
            closures, met = program.closures[met:], len(program.closures)
            values += (
                closure
                for closure in closures
                if closure.node and closure.node.raw.id not in program.entered
                if any(word in (closure.node.parent or closure.node).text for word in words)
            )
        held = [value for value in (*values, *_handed_on(walk)) if value.marks & ~Mark.INPUT]
        self._results += held
        is_sent = program.asks[asked:] or any(value.has_reply for value in held)
        if is_sent:
            self.senders += ((node.path, name) for name in names)
        if any(value.has_reply for value in values[: len(names)]):  # a variable of a script
            for later in (at for at in scope.statements if {*names} & {*names_in(at.text)}):
                self._walk(scope, later, names)
        stems = {at.stem for at in program.shown.selected if not paths.is_source_file(at.path)}
        is_named = any(value.kind == "literal" and value.label in stems for value in values)
        if is_sent or not (held or is_named):
            return []
        fields = re.findall(r"(?:(?:self|this)\W+|@)(\w+)[^=\n]*=", node.text)
        return [name.rpartition(".")[2] for name in (*names, *fields) if name[:2] != "__"]


def _code_of(scopes: Iterable[Scope]) -> list[tuple[Scope, SyntaxNode]]:
    return [(scope, node) for scope in scopes for node in scope.statements if node.kind != "class"]


def _handed_on(walk: Walk) -> Iterator[Term]:
    """Yields the prompt or the reply, where code hands it to a call or a field."""
    calls = [way.value for way in walk.effects]
    fields = walk.fields.values()
    yield from (term for term in (*calls, *fields) if term.marks & ~Mark.INPUT == Mark.PROMPT)
    kept = [term for term in fields if term.has_reply]
    for tests, call, node in walk.effects:
        measures = tuple(test for test in tests if test.is_measure)
        replies = (_answer(part) for part in call.parts[1:] if part.has_reply)
        kept += (Exit(measures, reply, node).or_else(NOTHING) for reply in replies)
    yield from kept or walk.printed[-1:]  # beside any other use, that is a log line


def _answer(result: Term) -> Term:
    """Gives a result without what stands beside the reply in it, such as a time."""
    is_record = result.label == "items" or any(part.kind == "pair" for part in result.parts[-1:])
    is_record = is_record and (result.kind != "call" or result.label[:1].isupper())
    if not result.has_reply or result.kind == "ask":
        return result
    if result.kind == "pair" or is_record or result.kind == "object":
        parts = [_answer(part) for part in result.parts if part.has_reply]
        return Term("join", "", tuple(parts), result.node)
    return result


class Residue(NamedTuple):
    """A term without all that the requests show."""

    key: int  # equal for two that compute the same
    parts: tuple["Residue", ...]
    term: Term

    @property
    def is_literal(self) -> bool:
        return self.term.kind == "literal" and self.key != _PROMPT


_PROMPT = hash("the prompt")
_Left = tuple[Residue, ...]


class _Accounts:
    """Takes out of a side's terms what its requests show."""

    def __init__(self, shown: Shown, by_position: bool) -> None:
        self._shown, self._by_position = shown, by_position
        self._places = {place._replace(words=0) for place in shown.places | shown.carried}
        self._is_request = any(selected.is_request for selected in shown.selected)
        self._done: dict[Term, _Left] = {}

    def left(self, term: Term) -> _Left:
        if term not in self._done:
            self._done[term] = self._left(term)
        return self._done[term]

    def _left(self, term: Term) -> _Left:
        is_sent = not term.has_reply
        is_shown = term.node is not None and place_of(term.node) in self._places
        label = self._shown.renamed.get(term.label.strip("{}$ "), term.label)
        if term.kind in ("literal", "file") and term.has_prompt:
            return (Residue(_PROMPT, (), term), *self._unread(term))
        if term.kind == "nothing" or (term.kind == "literal" and (is_shown or not term.label)):
            return ()
        if term.kind == "if":
            return self._choice(term)
        owner, way = term.read_from
        if owner.kind == "ask" and re.fullmatch(_TEXT_OF_REPLY, way):
            return self.left(owner)
        parts = [self.left(part) for part in term.parts]
        if term.kind == "ask" and is_shown:  # on whichever SDK, as each side's request is sent
            client = _inputs(self.left(term.parts[0].read_from[0]))
            return (_residue(term, "ask", [client, _gathered(parts[1:], term)]),)
        if term.kind == "pair" and (not parts[0] or self._shown.given.get(term.label)):
            return ()
        if (
            term.label == "??"
            and parts
            and term.parts[0].is_input
            and _keys(parts[-1]) == {_PROMPT}
        ):
            return parts[-1]  # a parameter, whose default the request shows
        if term.kind == "join":
            is_template = not term.label and parts and term.parts[0].kind == "literal"
            if self._is_request and is_template and _keys(parts[0]) == {_PROMPT}:
                # A template that the request shows filled, whatever its holes are called.
                parts = [self.left(at.parts[0] if at.kind == "pair" else at) for at in term.parts]
            return _gathered(parts, term)
        if is_shown and is_sent:
            return _gathered([_inputs(part) for part in parts], term)
        if self._is_request and is_sent and self._is_of_message(term):
            return _gathered(
                [_inputs(part) if term.kind == "call" else part for part in parts], term
            )
        if term.kind == "other" and parts and not any(parts):
            return ()
        is_plain = all(part.kind not in ("pair", "call") for part in term.parts[1:])
        if term.kind == "call" and is_plain and parts[1:] and not any(parts[1:]):
            return _inputs(parts[0])  # such as a builder's `.temperature(0.2)`
        return (_residue(term, (term.kind, self._meaning(term) or label), parts),)

    def _unread(self, term: Term) -> _Left:
        """Gives a value that the code takes from beside the prompt in its file, such as a limit."""
        if not (isinstance(keys := term.meaning, tuple) and keys) or is_setting(fold(keys[-1])):
            return ()
        value = self._data(term.label, keys)
        is_shown = isinstance(value, str) and value.strip() in self._shown.wording
        is_unread = isinstance(value, str | int | float) and not is_shown
        return (_residue(term, value, ()),) if is_unread else ()

    def _is_of_message(self, term: Term) -> bool:
        is_role = term.kind in ("literal", "member") and Mark.INPUT not in term.marks
        is_named = naming.names_message_part(term.label, is_call=term.kind != "pair")
        return is_named and (term.kind in ("pair", "call") or is_role)

    def _choice(self, term: Term) -> _Left:
        """Branches that differ only in the prompt are both run, so a plain test is shown too."""
        test, then, otherwise = map(self.left, term.parts)
        if _keys(then) - {_PROMPT} != _keys(otherwise) - {_PROMPT}:
            return (_residue(term, "if", [test, then, otherwise]),)
        steps = (step for step in term.parts[0].within() if step.kind not in _PLAIN)
        is_plain = all(step.kind == "other" and step.label in _LOGIC for step in steps)
        is_idle = not term.has_prompt
        return _gathered([then, otherwise, () if is_plain or is_idle else test], term)

    def _meaning(self, term: Term) -> object:
        """Gives what stands for a term whose label is not all that there is to it."""
        if term.kind == "input":
            return f"#{term.meaning}" if self._by_position else term.label
        if term.kind == "file" and isinstance(keys := term.meaning, tuple):
            is_own = any(term.label == selected.path for selected in self._shown.selected)
            is_sent = is_own and is_setting(fold(keys[-1]))
            return "sent" if is_sent else repr(self._data(term.label, keys))
        if term.kind == "function" and term.node:  # whose result is accounted for by itself
            return type_name(term.node.one("name")) or tuple(self._tokens(term.node))
        if term.kind == "object" and not term.label:
            return tuple(self._tokens(term.node)) if term.node else ""
        return None

    def _data(self, path: str, keys: tuple[str, ...]) -> object:
        text = ""
        with suppress(InputError):
            text = read_text(self._shown.tree, path)
            return look_up(parse_data(text, path), list(keys)) if keys else text
        return [text]

    def _tokens(self, node: SyntaxNode) -> Iterator[str]:
        """Yields the words of a class's fields and validators, or of a function with no name."""
        if not node.raw.children:
            yield node.text.strip("\"'")
        for child in map(node.beside, node.raw.children):
            is_shown = place_of(child) in self._places
            is_validator = node.kind == "same" and "validator" in node.text.partition("(")[0]
            is_method = child.kind == "function" and not is_validator
            if not (child.raw.is_extra or is_shown or is_method):
                yield from self._tokens(child)


_PLAIN = ("input", "member", "literal", "join")
_LOGIC = ("and", "or", "not", "&&", "||", "!", "==", "===", "!=", "!==", "??", "is", "is not")


def _keys(left: _Left) -> set[int]:
    return {residue.key for residue in left}


def _inputs(left: _Left) -> _Left:
    """Leaves out the names and literals that spell an operation which is understood."""
    spelling = ("name", "literal")
    return tuple(
        at for at in left if at.key == _PROMPT or at.term.read_from[0].kind not in spelling
    )


def _residue(term: Term, label: object, parts: Sequence[_Left]) -> Residue:
    keys = [tuple(part.key for part in left) for left in parts if left or term.kind == "if"]
    named = sorted(
        key for key, left in zip(keys, filter(None, parts), strict=False) if _is_pair(left)
    )
    placed = [key for key in keys if key not in named]
    return Residue(hash((label, *placed, *named)), sum(parts, ()), term)


def _is_pair(left: _Left) -> bool:
    return left[0].term.kind == "pair"


def _gathered(parts: Sequence[_Left], term: Term) -> _Left:
    """Joins what is left of several parts. Their order counts only beside a literal."""
    items = sum(parts, ())
    if any(_is_pair((item,)) for item in items):
        return (_residue(term, "record", [(item,) for item in items]),)
    if not any(item.is_literal or item.term.kind == "join" for item in items):
        return tuple(sorted({item.key: item for item in items}.values(), key=lambda at: at.key))
    merged: list[Residue] = []
    for item in items:
        if merged and item.is_literal and merged[-1].is_literal and term.label != "items":
            text = merged.pop().term.label + item.term.label
            merged.append(
                _residue(Term("literal", text, (), item.term.node), ("literal", text), ())
            )
        elif not merged or merged[-1].key != item.key:
            merged.append(item)
    return tuple(merged)


_Parts = dict[int, tuple[Residue, str]]  # by key, each with the reason why it matters


def untested_changes(base: Slice, head: Slice) -> list[Untested]:
    """Lists where the two differ in what no request shows."""
    if not (base.is_whole and head.is_whole):
        reason = "The code around the prompt is too large to follow, and this file is part of it."
        files = sorted(base.changed_files | head.changed_files)
        return [Untested(path=path, reason=reason) for path in files]
    ways = zip(base.left, head.left, strict=True)
    old, new = min(ways, key=lambda way: len(way[0].keys() ^ way[1].keys()))
    removed, added = (
        {key: a[key] for key in a.keys() - b.keys()} for a, b in ((old, new), (new, old))
    )
    before, after = (side.program.shown.tree for side in (base, head))
    found = _places(added, after, before)
    edited = {path for path, _ in found}
    found |= {at: why for at, why in _places(removed, before, after).items() if at[0] not in edited}
    found = found or _places(added, after, None) or _places(removed, before, None)
    found = changed_settings([*base.roots, *head.roots], head.program.shown, head.revisions) | found
    return [Untested(path=path, line=line, reason=why) for (path, line), why in found.items()]


def _everything(side: Slice, by_position: bool) -> _Parts:
    accounts, found = _Accounts(side.program.shown, by_position), {}
    pending = [(left, root) for root in side.roots for left in accounts.left(root)]
    while pending:
        residue, outer = pending.pop()
        term = residue.term if residue.term.marks else outer
        if residue.key not in found and residue.key != _PROMPT:
            is_reply = term.has_reply and term.kind != "ask"
            found[residue.key] = residue, _ON_THE_WAY_OUT if is_reply else _ON_THE_WAY_IN
            pending += ((part, term if term.kind != "ask" else NOTHING) for part in residue.parts)
            if residue.term.kind == "function":  # that is handed on, or is called too deep
                _, result = side.program.alone(residue.term)
                pending += ((part, term) for part in accounts.left(result))
    return found


def _places(parts: _Parts, own: Tree, other: Tree | None) -> dict[tuple[str, int], str]:
    """Finds the innermost of the parts that stand on a line which the other revision lacks."""
    found: dict[tuple[str, int], str] = {}
    lines = cache(lambda tree, path: [*map(str.strip, text_or_nothing(tree, path).split("\n"))])

    def is_edited(node: SyntaxNode) -> bool:
        return lines(own, node.path)[node.span.first - 1] not in lines(other, node.path)

    @cache
    def is_placed(key: int) -> bool:
        residue, reason = parts[key]
        if [inner for inner in _keys(residue.parts) & parts.keys() if is_placed(inner)]:
            return True
        term = residue.term
        if term.kind == "file" and term.node:
            reader = f"{term.node.path}:{term.node.span.first}"
            before = lines(other, term.label)
            new = (n for n, line in enumerate(lines(own, term.label), 1) if line not in before)
            found[term.label, next(new, 1)] = (
                f"`{reader}` reads this file, and no request shows its change."
            )
        elif node := next(filter(is_edited, filter(None, (term.node, *term.sites))), None):
            found[node.path, node.span.first] = reason
        return term.kind == "file" or node is not None

    for key in parts:
        is_placed(key)
    return found


def surviving_sender(shown: Shown, revisions: Revisions) -> LineSpan | None:
    """Finds a function that sent base's prompt, and that head still has."""
    head = Program(Shown(revisions.head))
    for path, name in Slice(shown, revisions).senders:
        for scope in file.nested() if (file := head.file(path)) else ():
            for node in scope.definitions.get(name, ()):
                calls = re.findall(r"[\w.]+(?=\()", node.text)[1:]
                if any(map(naming.names_asking, calls)):
                    return node.span
    return None


def used_by(tree: Tree, starts: Sequence[str], wanted: Sequence[str]) -> set[str]:
    """Picks the files that these import, however indirectly, or that such code names."""
    program, found = Program(Shown(tree)), set[str]()
    files = list(filter(None, map(program.file, filter(paths.is_source_file, starts))))
    for file in files:  # which grows
        text = file.nodes[0].text
        found.update(
            at for at in wanted if re.search(rf"""['"/]{re.escape(posixpath.basename(at))}""", text)
        )
        for item in file.imports if file.nodes[0].language.imports != "name" else ():
            if not any(program.sources_of((*item.local, "default"), file)):  # in a monorepo
                found.update(program.namesakes.package_of(item))
        for chain in set(re.findall(r"[^\W\d]\w*(?:(?:\.|::)\w+)*", text)):
            for other, _ in program.sources_of(names_in(chain), file):
                found.add(other.nodes[0].path)
                files += [] if other in files else [other]
    return found & {*wanted}
