"""Writes a copy of a program that reports its own types, and reads that report.

Each struct, member and array typedef becomes a question. It is asked just after its declaration,
and so under the same macros and conditions. The answers are constants, which one more kernel writes
out. A type is given as a code: that of a built-in type, or the number of an earlier question.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from .._arguments.declarations import is_sizeless
from .._arguments.types import BOOL, NUMERIC, DeviceType, Member, array_of, opaque, struct_of
from .scanner import Body, Declaration, Scanner

KERNEL_NAME = "webclpy_probe"

_BUILT_INS = {name: type_ for name, type_ in NUMERIC.items() if "unsigned" not in name}
_BUILT_INS["bool"] = BOOL
_EXTENSIONS = {"d": "cl_khr_fp64", "e": "cl_khr_fp16"}
_IS_SAME = "__builtin_types_compatible_p"
_FIRST_QUESTION = len(_BUILT_INS) + 1


class _Question(NamedTuple):
    length: int  # the count of its answers
    on_answer: Callable[..., None]


class _Placed(NamedTuple):
    member: Member
    alignment: int


class Probe:
    """`files` are a Snapshot's with the questions put in. The kernel writes `length` uints."""

    def __init__(self, files: list[str], wanted: Iterable[str], scans: bool) -> None:
        """A `wanted` name is asked about whether or not its declaration is found."""
        self.files, self._unread = files[:], set(range(1, len(files)))
        self._scanner = Scanner()
        self._questions: dict[int, _Question] = {}
        self._spellings = defaultdict[str, set[str]](set)  # the words that a typedef may stand for
        self._definitions = defaultdict[str, list[int]](list)  # the questions that describe a name
        self._typedefs: dict[int, str] = {}

        # What the answers say.
        self._types: dict[int, DeviceType] = dict(enumerate(_BUILT_INS.values(), 1))
        self._members = defaultdict[Body, list[_Placed | None]](list)
        self._named: dict[str, DeviceType | str] = {}

        if scans:
            self._annotate(0)
        # A typedef may come before its struct, so these wait for the end.
        last = [self._ask_name(name, f"defined(webclpy_{n})") for n, name in self._typedefs.items()]
        last += map(self._ask_wanted, wanted)
        self.files[0] = "".join([_prelude(), self.files[0], "\n\n", *last, self._kernel()])
        self.length = sum(1 + question.length for question in self._questions.values()) + 1

    def read(self, answers: Iterable[int]) -> dict[str, DeviceType | str]:
        """Each name's type. For one without a size, that is the built-in name it stands for."""
        self._named, stream = {}, iter(answers)
        self._members.clear()
        while number := next(stream):
            length, on_answer = self._questions[number]
            on_answer(*[next(stream) for _ in range(length)])
        return self._named

    # Asking

    def _annotate(self, file: int) -> None:
        text, pieces, start = self.files[file], list[str](), 0
        for found in self._scanner.scan(text):
            if isinstance(found, int):
                if found in self._unread:
                    self._unread.remove(found)
                    self._annotate(found)
                continue
            if found.is_member:
                added = f"#define {_marker(file, found)}\n"
            else:
                added = "".join(self._ask_declaration(file, found))
            pieces += text[start : found.end], "\n" * bool(added), added
            start = found.end
        self.files[file] = "".join(pieces) + text[start:]

    def _ask_declaration(self, file: int, declaration: Declaration) -> Iterator[str]:
        body, spelling = declaration.body, declaration.type_name
        names = [d for d in declaration.declarators or [] if declaration.is_typedef]
        names = [declarator for declarator in names if not declarator.is_pointer]
        if body and (body.tag or names):
            spelling = _tag(body) or f"{{}} {names[0].name}"
            value = _value(_tag(body)) if body.tag else _value(names[0].name, names[0].rank)
            yield from self._ask_body(file, body, value, spelling, "1")
        for name, rank, _ in names:
            if rank:
                facts = self._facts(_value(name), rank, spelling)
                yield self._define(name, _value(name), facts, "1", self._type)
            else:
                self._spellings[name].add(spelling)
                self._typedefs[self._next_number] = name
                yield self._ask([], "1", partial(self._on_typedef, name, spelling))

    def _ask_body(self, file: int, body: Body, value: str, name: str, guard: str) -> Iterator[str]:
        yield from self._ask_members(file, body, value, body)
        facts = [f"sizeof({value})", f"__alignof__(__typeof__({value}))"]
        yield self._define(name, value, facts, guard, partial(self._struct, body))

    def _ask_members(self, file: int, body: Body, value: str, owner: Body) -> Iterator[str]:
        """Those of an anonymous struct belong to the `owner` round it."""
        for member in body.members:
            guard = f"defined({_marker(file, member)})"
            inner = member.body
            spelling = member.type_name
            declarators = member.declarators
            if declarators is None or body.keyword == "union":
                yield self._ask([], guard, partial(self._members_of(owner), None))
            if inner and inner.tag:
                spelling = _tag(inner)
                yield from self._ask_body(file, inner, _value(spelling), spelling, guard)
            elif inner and declarators == []:
                yield from self._ask_members(file, inner, value, owner)
            elif inner and declarators and not declarators[0].is_pointer:
                spelling = first = f"{value}.{declarators[0].name}{'[0]' * declarators[0].rank}"
                yield from self._ask_body(file, inner, first, spelling, guard)
            for name, rank, _ in declarators or []:
                facts = [f"__builtin_offsetof(__typeof__({value}), {name})"]
                facts += self._facts(f"{value}.{name}", rank, spelling)
                yield self._ask(facts, guard, partial(self._on_member, owner, name))

    def _ask_name(self, name: str, guard: str) -> str:
        return self._ask([self._code(name, name)], guard, partial(self._on_name, name))

    def _ask_wanted(self, name: str) -> str:
        if any(map(is_sizeless, self._words_behind(name))):
            return ""
        facts = [f"__alignof__({name})", self._code(name, name), f"sizeof({name})"]
        return self._ask(facts, "1", partial(self._on_wanted, name))

    def _define(
        self, name: str, value: str, facts: list[str], guard: str, make: Callable[..., DeviceType]
    ) -> str:
        """Asks about a struct or an array type, which later questions may then recognize."""
        number = self._next_number
        self._definitions[name].append(number)

        def on_answer(*answers: int) -> None:
            self._named[name] = self._types[number] = make(*answers)

        return self._ask(facts, guard, on_answer, f"typedef __typeof__({value}) webclpy_t{number};")

    def _ask(
        self, facts: list[str], guard: str, on_answer: Callable[..., None], extra: str = ""
    ) -> str:
        name = f"webclpy_{self._next_number}"
        self._questions[self._next_number] = _Question(len(facts), on_answer)
        constants = "".join(f"enum {{ {name}_{i} = {fact} }};\n" for i, fact in enumerate(facts))
        return f"#if {guard} && !defined({name})\n#define {name}\n{constants}{extra}\n#endif\n"

    @property
    def _next_number(self) -> int:
        return _FIRST_QUESTION + len(self._questions)

    def _facts(self, value: str, rank: int, spelling: str) -> list[str]:
        """The alignment, the code of the innermost elements, and the size at each depth."""
        depths = [value + "[0]" * depth for depth in range(rank + 1)]
        code = self._code(f"__typeof__({depths[-1]})", spelling)
        return [f"__alignof__({value})", code, *(f"sizeof({depth})" for depth in depths)]

    def _code(self, type_: str, spelling: str) -> str:
        words = self._words_behind(spelling)
        if not all(w in self._definitions or w in NUMERIC or w in self._spellings for w in words):
            words = set(self._definitions)  # it may be a macro for any of them
        tests = [
            f"\n#ifdef webclpy_{n}\n{_IS_SAME}({type_}, webclpy_t{n}) ? {n} :\n#endif\n"
            for word in sorted(words)
            for n in self._definitions.get(word, [])
        ]
        return f"{''.join(tests)} webclpy_built_in({type_})"

    def _words_behind(self, name: str) -> set[str]:
        words = [name]
        for word in words:  # the list grows
            words += self._spellings.get(word, set()).difference(words)
        return set(words)

    def _kernel(self) -> str:
        lines = [f"__kernel void {KERNEL_NAME}(__global unsigned *webclpy_out) {{"]
        for number, question in self._questions.items():
            answers = [number, *(f"webclpy_{number}_{i}" for i in range(question.length))]
            stores = "".join(f"*webclpy_out++ = {answer}; " for answer in answers)
            lines += f"#ifdef webclpy_{number}", stores, "#endif"
        return "\n".join([*lines, "*webclpy_out = 0; }\n"])

    # Reading the answers

    def _members_of(self, body: Body) -> Callable[[_Placed | None], None]:
        return lambda placed: self._members[body].append(placed)

    def _on_member(self, body: Body, name: str, offset: int, alignment: int, *facts: int) -> None:
        member = Member(name, offset, self._type(alignment, *facts))
        self._members[body].append(_Placed(member, alignment))

    def _on_typedef(self, name: str, spelling: str) -> None:
        meaning = spelling if is_sizeless(spelling) else self._named.get(spelling)
        if isinstance(meaning, str):
            self._named[name] = meaning

    def _on_name(self, name: str, code: int) -> None:
        if code:
            self._named[name] = self._types[code]

    def _on_wanted(self, name: str, *facts: int) -> None:
        self._named[name] = self._type(*facts)

    def _type(self, alignment: int, code: int, *sizes: int) -> DeviceType:
        type_ = self._types[code] if code else opaque(sizes[-1], alignment)
        for inner, outer in pairwise(sizes[::-1]):
            type_ = array_of(type_, outer // (inner or 1))
        return type_

    def _struct(self, body: Body, size: int, alignment: int) -> DeviceType:
        """A gap that alignment does not explain hides a member, perhaps one that a macro makes."""
        members, end = [], 0
        for placed in self._members[body]:
            if not (placed and 0 <= placed.member.offset - end < placed.alignment):
                return opaque(size, alignment)
            members.append(placed.member)
            end = placed.member.offset + placed.member.type.size
        is_whole = members and size - end < alignment
        return struct_of(members, size, alignment) if is_whole else opaque(size, alignment)


def _prelude() -> str:
    """Names the built-in types, clear of any macro that changes what their names mean."""
    lines, tests = list[str](), []
    for code, (name, numeric) in enumerate(_BUILT_INS.items(), 1):
        test = f"{_IS_SAME}(T, webclpy_t{code}) ? {code} : "
        typedef = f"typedef {name} webclpy_t{code};"
        if (extension := _EXTENSIONS.get(numeric.code)) and name != "half":
            lines += f"#ifdef {extension}", f"#pragma OPENCL EXTENSION {extension} : enable"
            lines += typedef, "#else", f"typedef struct webclpy_no{code} webclpy_t{code};", "#endif"
        else:
            lines.append(typedef)
        tests.append(test)
    for name in "int", "uint", "long", "ulong", "float", "double":  # as in -Dfloat=double
        lines = [
            f'#pragma push_macro("{name}")',
            f"#undef {name}",
            *lines,
            f'#pragma pop_macro("{name}")',
        ]
    return "\n".join([*lines, f"#define webclpy_built_in(T) ({''.join(tests)}0)\n"])


def _value(type_name: str, rank: int = 0) -> str:
    """An expression of that type, or of its innermost elements."""
    return f"(*({type_name} *)0){'[0]' * rank}"


def _tag(body: Body) -> str:
    return f"{body.keyword} {body.tag}" if body.tag else ""


def _marker(file: int, member: Declaration) -> str:
    """A macro that is defined if the compiler has seen the member."""
    return f"webclpy_member_{file}_{member.end}"
