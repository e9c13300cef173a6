"""Seeded random structs, as OpenCL C, and a kernel that copies every member out by name."""

import random

import numpy as np

SCALARS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
SCALARS |= {"long": "i8", "ulong": "u8", "float": "f4"}


class RandomProgram:
    """`leaves` has each number of struct `Top`: its C expression, its NumPy keys and its dtype."""

    def __init__(self, seed):
        self.random, self.lines, self.types = random.Random(seed), [], {}
        for name in self.random.sample(sorted(SCALARS), 4):
            width = self.random.choice([1, 1, 2, 3, 4, 8])
            lanes = [(f".s{lane}", (lane,), SCALARS[name]) for lane in range(width)]
            self.types[name] = [("", (), SCALARS[name])]
            if width > 1:
                self.types[f"{name}{width}"] = lanes
        for number in range(3):
            self.declare_alias(f"alias{number}")
            self.declare_struct(f"Part{number}")
        self.leaves = self.declare_struct("Top", ["typedef struct {body} {name};"])

    def repeated(self, leaves):
        counts = self.random.choice([(), (), (), (2,), (3,), (2, 2)]) if len(leaves) < 12 else ()
        return "".join(f"[{count}]" for count in counts), [
            ("".join(f"[{i}]" for i in index) + path, index + keys, dtype)
            for index in np.ndindex(counts)
            for path, keys, dtype in leaves
        ]

    def any_type(self):
        return self.random.choice([name for name, leaves in self.types.items() if len(leaves) < 40])

    def declare_alias(self, name):
        target = self.any_type()
        axes, self.types[name] = self.repeated(self.types[target])
        self.lines.append(f"typedef {target} {name}{axes};")

    def body(self, depth=0):
        text, leaves = "", []
        for number in range(self.random.randint(1, 4)):
            if depth == 0 and self.random.random() < 0.2:
                inner, own = self.body(1)
                type_ = f"struct {inner}"
            else:
                own = self.types[type_ := self.any_type()]
            declarators = []
            for name in [f"m{number}", f"n{number}"][: self.random.choice([1, 1, 2])]:
                axes, parts = self.repeated(own)
                declarators.append(name + axes)
                leaves += [(f".{name}{path}", (name, *keys), dtype) for path, keys, dtype in parts]
            line = f"{type_} {', '.join(declarators)};"
            text += self.random.choice(
                [
                    f" {line}",
                    f" {line} // int comment;\n",
                    f"\n#ifdef __OPENCL_VERSION__\n{line}\n#else\nchar host{number};\n#endif\n",
                ]
            )
        return f"{{{text} }}", leaves

    def declare_struct(self, name, forms=None):
        body, leaves = self.body()
        form = self.random.choice(
            forms
            or [
                "typedef struct {body} {name};",
                "typedef struct __attribute__((packed)) {body} {name};",
                "typedef struct {body} __attribute__((aligned(16))) {name};",
                "typedef struct {name} {name}; struct {name} {body};",
                "struct {name}_s {body}; typedef struct {name}_s {name};",
            ]
        )
        self.lines.append(form.format(body=body, name=name))
        self.types[name] = leaves
        return leaves

    @property
    def source(self):
        reads = [f"out[{n}] = all[1]{path};" for n, (path, _, _) in enumerate(self.leaves)]
        kernel = "kernel void read_back(global float *out, global const Top *all) {"
        return "\n".join([*self.lines, kernel, *reads, "}"])
