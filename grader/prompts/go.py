"""Go's `text/template`, translated into Jinja, whose sandbox then runs it.

A called template is translated in place, so each field's path from the data is known there.
"""

import json
import posixpath
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from grader.core.errors import InputError
from grader.prompts.data_files import list_selectors
from grader.prompts.go_functions import FUNCTIONS, Runtime
from grader.prompts.includes import MARKS, Includes
from grader.prompts.jinja import SYNTAX, Sandbox
from grader.prompts.template import Budget, TemplateText, UseFinder, Values, with_value
from grader.prompts.worker import WorkerTemplate

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|`[^`]*+`"""
# Text, and then a comment, an action, a "{{" that opens neither, or the end.
_PIECE = (
    r"(?s)(?P<text>.*?)(?:\Z|\{\{(?P<trims>-\s)?(?:"
    rf"(?:/\*.*?\*/|(?P<action>(?:{_QUOTED}|(?!\s-\}}\}}|\}}\}})[^\"`])*+))"
    r"(?:\s-\}\}[ \t\r\n]*+|\}\})|(?P<unclosed>)))"
)
_TOKEN = rf"{_QUOTED}|[-+]?\.?\d[\w.]*+|:=|\)?[\w$.]++|\S"
_CONDITIONS = ("if", "with", "range")
_BLOCKS = (*_CONDITIONS, "else", "define", "block")
_TESTS = ("and", "or", "not", "eq", "ne", "len")  # which may ask about a variable with no value
_WHOLE = "document"  # the name of the data, where it is one value that `{{.}}` prints
_SUFFIXES = (".tmpl", ".gotmpl", ".tpl")


@dataclass
class _Action:
    """An action, with what stands between it and its `else` or `end`. A file is one too."""

    source: TemplateText
    line: int = 1
    keyword: str = ""
    tokens: list[str] = field(default_factory=list)  # after the keyword
    body: list["_Action | str"] = field(default_factory=list)
    otherwise: list["_Action | str"] = field(default_factory=list)
    written: list[str] = field(default_factory=list)  # a file's or a definition's own text

    @property
    def name(self) -> str:
        """Gives the template that it defines or calls."""
        return "".join(self.tokens[:1]).strip('"`')

    def error(self, cause: str) -> InputError:
        return self.source.error(cause, self.line)


def _parse(source: TemplateText, definitions: dict[str, _Action]) -> _Action:
    """Nests a file's actions, and adds those of its definitions that are new."""
    opened, line, own = [_Action(source)], 1, {}
    for piece in re.finditer(_PIECE, source.text):
        text = piece["text"]
        action = _Action(source, line + text.count("\n"))
        line += piece[0].count("\n")
        if piece["unclosed"] is not None:
            raise action.error("this '{{' is not closed")
        opened[-1].body.append(text.rstrip(" \t\r\n") if piece["trims"] else text)
        holder = next((outer for outer in opened[1:2] if outer.keyword == "define"), opened[0])
        holder.written.append(piece[0])
        if piece["action"] is None:
            continue
        action.tokens = re.findall(_TOKEN, piece["action"])
        ending = _take(action.tokens, "else", "end")
        action.keyword = _take(action.tokens, *_BLOCKS, "template", "break", "continue") or ending
        if not ending:
            opened[-1].body.append(action)
        elif opened[-1].keyword in (_CONDITIONS if ending == "else" else _BLOCKS):
            opened.pop().otherwise = [action] if ending == "else" else []
        else:
            raise action.error(f"this {{{{{ending}}}}} belongs to no block")
        if action.keyword in _BLOCKS:
            opened.append(action)
        if action.keyword in ("define", "block"):
            own[action.name] = action
    if opened[1:]:
        raise opened[-1].error("this block has no {{end}}")
    definitions |= {posixpath.basename(source.path): opened[0]} | own | definitions
    return opened[0]


def _take(tokens: list[str], *wanted: str) -> str:
    return tokens.pop(0) if tokens and tokens[0] in wanted else ""


class _Value(NamedTuple):
    """An expression in Jinja."""

    code: str
    path: str | None = None  # its dotted name, where it is a part of the template's data

    def used(self, finder: UseFinder) -> str:
        """Gives its code, where it is printed or tested and not only passed on."""
        if self.path is not None:
            finder.note(self.path)
        return self.code

    def below(self, keys: list[str]) -> "_Value":
        name = ".".join(filter(None, [self.path, *keys]))
        code = f"go.field({self.code}, {keys!a}, _absent(name={name!a}))"
        return _Value(code, None if self.path is None else name)


_Scope = dict[str, _Value]  # the variables, and under the empty name the dot


class _Pipeline:
    """Translates the expression of an action. `a | f b` is the call `f b a`."""

    def __init__(self, action: _Action, tokens: list[str], scope: _Scope) -> None:
        self._action, self._tokens, self._scope = action, list(tokens), scope

    def value(self, finder: UseFinder) -> _Value:
        value = self._pipeline(finder)
        if self._tokens:
            raise self._action.error("this ')' closes nothing")
        return value

    def _pipeline(self, finder: UseFinder) -> _Value:
        value = self._command(finder)
        while _take(self._tokens, "|"):
            value = self._command(finder, value)
        return value

    def _command(self, finder: UseFinder, *piped: _Value) -> _Value:
        function, values = _take(self._tokens, "and", "or", *FUNCTIONS), []
        finder = finder.in_test() if function in _TESTS else finder
        while self._tokens and self._tokens[0][0] not in "|)":
            values.append(self._operand(self._tokens.pop(0), finder))
        if not (values or (function and piped)):
            raise self._action.error("a value is missing")
        values += piped
        if not function:
            if values[1:]:
                raise self._not_built_in("method", values[0].path or "?")
            return values[0]
        codes = [value.used(finder) for value in values]
        if function in FUNCTIONS:
            return _Value(f"go.call('{function}', {', '.join(codes)})")
        return _Value(f"({f' {function} '.join(codes)})")

    def _operand(self, token: str, finder: UseFinder) -> _Value:
        start, *keys = token.removesuffix(".").split(".")
        if token == "(":
            inner = self._pipeline(finder)
            if not self._tokens:
                raise self._action.error("this '(' is not closed")
            return inner.below(self._tokens.pop(0).split(".")[1:])
        if start in self._scope:
            return self._scope[start].below(keys)
        if token[0] == "`":
            return _Value(ascii(token[1:-1]))
        try:
            return _Value(ascii(None if token == "nil" else json.loads(token, strict=False)))
        except ValueError:
            if start.isidentifier():
                raise self._not_built_in("function", start) from None
            raise self._action.error(f"unexpected '{token:.40}'") from None

    def _not_built_in(self, kind: str, name: str) -> InputError:
        cause = f"the {kind} '{name:.40}' is the application's own, and only it can run that"
        return self._action.error(f"{cause}; test this prompt with --target-command")


class GoTemplate(WorkerTemplate):
    """Renders as Go's `text/template` does, and so never trims its output."""

    def __init__(self, source: TemplateText, includes: Includes) -> None:
        self._includes = includes
        self._definitions: dict[str, _Action] = {}
        self._code = ["{% set ns = namespace() %}"]  # whose variables outlive a loop
        self._call(self._entry(source), _Value("data", ""), finder := UseFinder())
        self.uses = finder.uses
        self._is_whole = list(self.uses) == [""]
        if (use := self.uses.pop("", None)) and self._is_whole:
            self.uses[_WHOLE] = use
        sources = {source.path: TemplateText("", source.path, None)}
        tree: Any = SYNTAX.parse("".join(self._code))
        tree.set_environment(None)  # which cannot be sent to the worker
        self.compile(partial(Sandbox, sources, {source.path: tree}, MARKS), source.path)

    def render(self, values: Values, budget: Budget) -> list[str]:
        nested = values
        for name, value in values.items():
            nested = with_value(nested, name, value) if "." in name else nested
        data = values.get(_WHOLE) if self._is_whole else nested
        return super().render({"data": data, "go": Runtime(set(values))}, budget)

    def _entry(self, source: TemplateText) -> _Action:
        """Chooses what is selected, or the file's own text, or the definition that none calls."""
        file = _parse(source, self._definitions)
        names = [name for name, action in self._definitions.items() if action is not file]
        if source.entry in names:
            return self._definitions[source.entry]
        if source.entry:
            choices = list_selectors(source.path, names)
            raise source.error(f"defines nothing as #{source.entry}{choices}")
        if any(n.strip() if isinstance(n, str) else n.keyword != "define" for n in file.body):
            return file
        called = re.findall(r'\{\{-?\s*(?:template|block)\s+["`](.*?)["`]', source.text)
        if len(names := [name for name in names if name not in called]) > 1:
            raise source.error(f"defines several templates{list_selectors(source.path, names)}")
        return self._definitions[names[0]] if names else file

    def _called(self, call: _Action) -> _Action:
        """Finds a template among the definitions, or else as a file or in one beside the call."""
        name, source, includes = call.name, call.source, self._includes
        if name not in self._definitions:
            own = posixpath.splitext(source.path)[1]
            suffixes = _SUFFIXES if own in ("", ".go") else (*_SUFFIXES, own)
            defines = rf'\{{\{{-?\s*(?:define|block)\s+["`]{re.escape(name)}["`]'
            path = (
                includes.search([name], source)
                or includes.beside(source, suffixes, defines)
                or includes.find([name + suffix for suffix in suffixes], source, call.line)
            )
            file = _parse(TemplateText(includes.read(path), path), self._definitions)
            self._definitions.setdefault(name, file)
        return self._definitions[name]

    def _call(self, definition: _Action, dot: _Value, finder: UseFinder) -> None:
        self.sources = [
            *self.sources,
            TemplateText("".join(definition.written), definition.source.path),
        ]
        self._body(definition.body, dict.fromkeys(("", "$"), self._stored(dot)), finder)

    def _body(self, nodes: list[_Action | str], scope: _Scope, finder: UseFinder) -> None:
        self._includes.count_tokens(len(nodes))
        for node in nodes:
            if isinstance(node, str):
                self._code.append(f"{{{{ {node!a} }}}}")
            elif node.keyword in ("break", "continue"):
                self._code.append(f"{{% {node.keyword} %}}")
            elif node.keyword == "else":
                self._body(node.body, scope, finder)
            elif node.keyword != "define":
                self._includes.count_tokens(len(node.tokens))
                self._action(node, dict(scope) if node.keyword else scope, finder)

    def _action(self, action: _Action, scope: _Scope, finder: UseFinder) -> None:
        keyword, tokens, emit = action.keyword, action.tokens, self._code.append
        if keyword in ("template", "block"):
            dot = _Pipeline(action, tokens[1:] or ["nil"], scope).value(finder)
            return self._call(self._called(action), dot, finder)
        end = next((at for at, token in enumerate(tokens, 1) if token in (":=", "=")), 0)
        names = tokens[:end][-2::-2]  # the last comes first

        def assign(*values: _Value, is_new: bool = ":=" in tokens) -> None:
            for name, value in zip(names, values, strict=False):
                scope[name] = self._stored(value, None if is_new else scope.get(name))

        own = finder.in_test() if keyword else finder
        value = _Pipeline(action, tokens[end:], scope).value(own)
        if not keyword:
            return assign(value) if names else emit(f"{{{{ go.output({value.used(own)}) }}}}")
        value = self._stored(value)
        assign(value, _Value(value.code))
        emit(f"{{% if {value.used(own)} %}}")
        if keyword == "range":
            emit(f"{{% for key, item in go.items({value.code}, {value.path!a}) %}}")
            item = self._stored(_Value("item", value.path))
            assign(item, _Value("key"), is_new=False)
            self._body(action.body, scope | {"": item}, own)
            emit("{% endfor %}")
        else:
            dot = value if keyword == "with" else scope[""]
            self._body(action.body, scope | {"": dot}, finder.in_branch())
        emit("{% else %}")
        self._body(action.otherwise, scope, finder.in_branch())
        return emit("{% endif %}")

    def _stored(self, value: _Value, place: _Value | None = None) -> _Value:
        """Keeps a value in a variable of Jinja's: a new one, unless it is given."""
        name = place.code if place else f"ns.v{len(self._code)}"
        self._code.append(f"{{% set {name} = {value.code} %}}")
        return _Value(name, value.path)
