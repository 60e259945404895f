"""Prints a line for each fact of tfd's interfaces that a program or a script could rely on.

Usage: describe.py BUILD
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from google.protobuf import descriptor_pb2

PUBLIC = re.compile(r"_?(TF|TFD|TFE)_")
# What a library and a daemon of different releases share, beside the messages.
TRANSPORT = re.compile(r"Mailbox|LANE_\w+|FRAME_HEADER_SIZE|MAX_\w+")
# Ends a list that may grow.
SENTINEL = re.compile(r"TFD_\w+_COUNT")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def functions(library: Path, prototypes: Path) -> Iterator[str]:
    declared = {
        match[2]: f"{match[1].strip()} {match[3]}"
        for match in re.finditer(r"\*/ extern (.*?)(\w+) (\(.*\));", prototypes.read_text())
    }
    for symbol in output_of("nm", "-Dj", "--defined-only", library).split():
        if PUBLIC.match(symbol):
            yield f"function {symbol} {declared.get(symbol.split('@')[0], '')}".rstrip()


def attribute(entry: Any, name: str, default: Any = "") -> Any:
    found = entry.attributes.get(f"DW_AT_{name}")
    value = found.value if found else default
    return value.decode() if isinstance(value, bytes) else value


def type_of(entry: Any) -> str:
    if "DW_AT_type" not in entry.attributes:
        return "void"
    inner = entry.get_DIE_from_attribute("DW_AT_type")
    kind = inner.tag.removeprefix("DW_TAG_").removesuffix("_type")
    parts = [type_of(child) for child in inner.iter_children() if kind == "subroutine"]
    return attribute(inner, "name") or f"{kind}({', '.join([type_of(inner), *parts])})"


def types(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for entry in next(ELFFile(file).get_dwarf_info().iter_CUs()).iter_DIEs():
            name = attribute(entry, "name")
            if not (PUBLIC.match(name) or TRANSPORT.fullmatch(name)) or SENTINEL.fullmatch(name):
                continue
            if entry.tag == "DW_TAG_enumerator":
                yield f"constant {name} = {attribute(entry, 'const_value')}"
            elif entry.tag == "DW_TAG_typedef" and type_of(entry) != name:
                yield f"typedef {name} {type_of(entry)}"
            elif entry.tag in ("DW_TAG_structure_type", "DW_TAG_union_type") and entry.has_children:
                yield f"struct {name} has {attribute(entry, 'byte_size')} bytes"
                for member in entry.iter_children():
                    offset = attribute(member, "data_member_location", 0)
                    yield f"struct {name}.{attribute(member, 'name')} {type_of(member)} at {offset}"


def messages(scope: str, nested: Any, enums: Any) -> Iterator[str]:
    field_names = descriptor_pb2.FieldDescriptorProto
    for enum in enums:
        yield from (f"protocol {scope}.{value.name} = {value.number}" for value in enum.value)
    for message in nested:
        name = f"{scope}.{message.name}"
        for field in message.field:
            kind = field.type_name or field_names.Type.Name(field.type)[len("TYPE_") :].lower()
            repeats = "repeated " if field.label == field_names.LABEL_REPEATED else ""
            yield f"protocol {name}.{field.name} {repeats}{kind} = {field.number}"
        yield from messages(name, message.nested_type, message.enum_type)


def protocol(path: Path) -> Iterator[str]:
    for file in descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file:
        yield from messages(file.package, file.message_type, file.enum_type)


def flags(program: Path, *command: str) -> Iterator[str]:
    """tfd's are also the names of its settings."""
    for line in re.findall(r"^ +-.*", output_of(program, *command, "--help"), re.MULTILINE):
        for flag in re.findall(r"(?<= )--?[a-zA-Z][\w-]*", line):
            yield " ".join(("flag", program.name, *command, flag))


def command_lines(directory: Path) -> Iterator[str]:
    yield from flags(directory / "tfd")
    listing = output_of(directory / "tfctl", "--help").split("Commands:")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        yield f"command tfctl {command}"
        yield from flags(directory / "tfctl", command)


def main() -> None:
    build = Path(sys.argv[1])
    own = build / "tests/interface"
    facts = {
        *functions(build / "lib/tfd/libtensorflow.so.2", own / "prototypes.txt"),
        *types(own / "types.o"),
        *protocol(own / "protocol.pb"),
        *command_lines(build / "bin"),
    }
    print(*sorted(facts), sep="\n")


if __name__ == "__main__":
    main()
