"""Finds the names of a source's typedefs, structs and members, without preprocessing it.

Only the device's compiler knows its own macros, so every branch of an #if is read. probe.py then
asks the compiler which of these declarations it has seen, and what their types are.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      //(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) | \\\n
    | (?P<token>
        \#(?:\\\n | //[^\n]* | /\*.*?(?:\*/|\Z) | "(?:\\.|[^"\\\n])*" | [^\n])*
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \w+ | \S
    )""",
    re.VERBOSE | re.DOTALL,
)
_DIRECTIVE = re.compile(r'#\s*(\w*)\s*"?(\w*)(\([^)]*\))?[\s\\]*(.*)', re.DOTALL)
_ATTRIBUTE = re.compile(r"__attribute|__declspec|_Alignas|alignas|//|/\*.*\*/\s*$|$")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(eq=False)
class Body:
    """The braces of a struct or a union."""

    keyword: str
    tag: str
    members: list["Declaration"] = field(default_factory=list)


class Declarator(NamedTuple):
    name: str
    rank: int  # the count of array dimensions that follow the name
    is_pointer: bool


class Declaration(NamedTuple):
    end: int  # the position after it, where a directive may go
    is_member: bool
    is_typedef: bool = False
    type_name: str = ""  # the last word of its type, such as "int", or "struct Tag"
    body: Body | None = None
    declarators: list[Declarator] | None = None  # None if they cannot be read


Token = str | Body  # a group in brackets is one token, such as "()"


class _Group(NamedTuple):
    """Brackets that are open, and the statement so far in them."""

    opener: str
    body: Body | None
    tokens: list[Token]


class Scanner:
    """Reads one program's files. It remembers their macros, since some stand for attributes."""

    def __init__(self) -> None:
        self._macros: set[str] = set()
        self._attributes = {"__attribute__": True}  # whether each takes arguments

    def scan(self, text: str) -> Iterator[Declaration | int]:
        """The declarations at file scope and in its structs, and the headers of a Snapshot."""
        groups = [_Group("", None, [])]
        branchings: list[list[_Group]] = []  # the state at each #if that is open
        for match in _TOKEN.finditer(text):
            token, (opener, body, tokens) = match["token"] or "", groups[-1]
            if directive := _DIRECTIVE.match(token):
                name, subject, parameters, rest = directive.groups()
                if name.startswith("if"):
                    branchings.append(_copy(groups))
                elif name.startswith("el") and branchings:
                    groups = _copy(branchings[-1])
                elif name == "endif":
                    del branchings[-1:]
                elif name == "define":
                    self._define(subject, bool(parameters), rest)
                elif name == "include" and body:
                    yield _member(body, Declaration(match.end(), True))
                elif name == "include" and not opener and subject.isdigit():
                    yield int(subject)
            elif token == "{" and tokens[-2:] == ["extern", '"C"']:
                tokens.clear()
            elif token in _CLOSERS:
                is_in_scope = token == "{" and (body or not opener)
                groups.append(_Group(token, self._body(tokens) if is_in_scope else None, []))
            elif token == _CLOSERS.get(opener):
                if body and tokens:  # a macro, say, that ends in a semicolon of its own
                    yield _member(body, Declaration(match.start(), True))
                groups.pop()
                outer = groups[-1].tokens
                if opener == "{" and not groups[-1].opener and outer[-1:] == ["()"] and not body:
                    outer.clear()  # a function has ended
                else:
                    outer.append(body or opener + token)
            elif token == ";":
                if tokens and (body or not opener):
                    declaration = self._declaration(tokens, match.end(), bool(body))
                    yield _member(body, declaration) if body else declaration
                tokens.clear()
            elif token and (body or not opener):
                tokens.append(token)

    def _define(self, name: str, has_parameters: bool, replacement: str) -> None:
        self._macros.add(name)
        if _ATTRIBUTE.match(replacement) or re.split(r"\W", replacement)[0] in self._attributes:
            self._attributes[name] = has_parameters

    def _without_attributes(self, tokens: list[Token]) -> list[Token]:
        pairs = zip(["", *tokens], tokens, strict=False)
        return [
            token
            for previous, token in pairs
            if token not in self._attributes
            and not (token == "()" and self._attributes.get(str(previous)))
        ]

    def _body(self, head: list[Token]) -> Body | None:
        *_, before, last = ["", "", *map(str, self._without_attributes(head))]
        if last in ("struct", "union"):
            return Body(last, "")
        return Body(before, last) if before in ("struct", "union") and last.isidentifier() else None

    def _declaration(self, tokens: list[Token], end: int, is_member: bool) -> Declaration:
        tokens = self._without_attributes(tokens)
        body = next((token for token in tokens if isinstance(token, Body)), None)
        if is_typedef := "typedef" in tokens:
            tokens = tokens[tokens.index("typedef") + 1 :]
        if body and tokens[-1:] == [body]:
            return Declaration(end, is_member, False, "", body, [])
        words = ["{}" if isinstance(token, Body) else token for token in tokens]
        parts = [part.split() for part in " ".join(words).split(",")]
        declarators = [*filter(None, map(self._declarator, parts))]
        if len(declarators) < len(parts) or len(parts[0]) < 2 + declarators[0].rank:
            return Declaration(end, is_member, is_typedef, "", body)
        *_, before, last = ["", "", *parts[0][: -1 - declarators[0].rank]]
        type_name = f"{before} {last}" if before in ("struct", "union") else last
        return Declaration(end, is_member, is_typedef, type_name, body, declarators)

    def _declarator(self, words: list[str]) -> Declarator | None:
        rank = words.count("[]")
        name = words[-1 - rank] if len(words) > rank else ""
        is_plain = all(word.isidentifier() or word in ("*", "[]", "{}") for word in words)
        if is_plain and name.isidentifier() and name not in self._macros:
            return Declarator(name, rank, "*" in words)
        return None


def _copy(groups: list[_Group]) -> list[_Group]:
    return [group._replace(tokens=group.tokens[:]) for group in groups]


def _member(body: Body, declaration: Declaration) -> Declaration:
    body.members.append(declaration)
    return declaration
