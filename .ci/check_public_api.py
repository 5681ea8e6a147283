#!/usr/bin/env python3
"""Fails when the library lacks a line of testdata/promises/library.txt.

Each line is one fact that an embedder can rely on, after the features that it needs.
Types go by their public names, so an item can move between private modules.
With KFSCK_PROMISE=1, what the library has gained is added to the listing.
"""

import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

Json = Any

ROOT = Path(__file__).resolve().parent.parent
LISTING = ROOT / "testdata/promises/library.txt"
# rustdoc's JSON is not stable. This is its format on the oldest supported Rust.
FORMAT_VERSION = 53
# An item is listed under the first of these that has it. The codecs add no items.
FEATURE_SETS = (
    "",
    "mmap",
    "archive",
    "analysis",
    "search",
    "schemas",
    "mmap,archive,search,schemas",
)
STANDARD_CRATES = ("core", "alloc", "std")
UNSTABLE_TRAITS = ("Freeze", "StructuralPartialEq")


def manifest(path: str) -> Json:
    return tomllib.loads((ROOT / path).read_text())


def rustdoc(features: str) -> Json:
    toolchain = manifest("Cargo.toml")["workspace"]["package"]["rust-version"] + ".0"
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    cargo = ["cargo", f"+{toolchain}", "rustdoc", "--quiet", "--locked"]
    library = ["--package=kfsck", "--lib", "--no-default-features"]
    as_json = ["--", "-Zunstable-options", "--output-format=json", "--cap-lints=allow"]
    output = target / "doc/kfsck.json"
    # Cargo does not know of this file, and might take that of other features for fresh.
    output.unlink(missing_ok=True)
    (target / "doc/kfsck/index.html").unlink(missing_ok=True)
    subprocess.run(
        [*cargo, *library, f"--features={features}", *as_json],
        cwd=ROOT,
        env={**os.environ, "RUSTDOC": str(ROOT / ".ci/rustdoc")},
        check=True,
    )
    crate = json.loads(output.read_text())
    if crate["format_version"] != FORMAT_VERSION:
        sys.exit(f"port this script to rustdoc's format {crate['format_version']}")
    return crate


def variant_of(tagged: Json) -> tuple[str, Json]:
    """Splits an enum as serde writes it: a name, or a name with its content."""
    if isinstance(tagged, str):
        return tagged, None
    ((name, content),) = tagged.items()
    return name, content


def angled(parts: Iterable[str]) -> str:
    text = ", ".join(parts)
    return f"<{text}>" if text else ""


class Api:
    """What a crate exports. rustdoc has left out what is private or hidden."""

    def __init__(self, crate: Json) -> None:
        self._crate = crate
        self._exports = list(self._exports_of(self._item(crate["root"]), ""))
        # Of several public paths, the shortest names a type in signatures.
        longest_first = sorted(self._exports, key=lambda it: -it[0].count("::"))
        self._names = {item["id"]: path for path, item in longest_first}

    def facts(self) -> Iterator[str]:
        for path, item in self._exports:
            yield from (f"{path}: {fact}" for fact in self._facts_of(item))

    def _item(self, id: int) -> Json:
        return self._crate["index"][str(id)]

    def _exports_of(self, module: Json, prefix: str) -> Iterator[tuple[str, Json]]:
        for item in map(self._item, module["inner"]["module"]["items"]):
            name = item["name"]
            if use := item["inner"].get("use"):
                name, item = use["name"], self._item(use["id"])
                if use["is_glob"]:
                    yield from self._exports_of(item, prefix)
                    continue
            if "module" in item["inner"]:
                yield from self._exports_of(item, f"{prefix}{name}::")
            else:
                yield prefix + name, item

    def _facts_of(self, item: Json) -> Iterator[str]:
        kind, inner = variant_of(item["inner"])
        match kind:
            case "struct":
                yield f"struct{self._generics(inner['generics'])}"
                yield from self._fields(item, inner["kind"])
            case "enum":
                yield f"enum{self._generics(inner['generics'])}"
                yield from self._variants(item, inner)
            case "type_alias":
                generics = self._generics(inner["generics"])
                yield f"type{generics} = {self._type(inner['type'])}"
            case "constant" | "assoc_const":
                yield f"const {item['name']}: {self._type(inner['type'])}"
            case "function":
                yield self._function(item["name"], inner)
                if inner["header"]["is_const"]:
                    yield f"fn {item['name']} is const"
            case _:
                sys.exit(f"teach this script to list the {kind} {item['name']}")
        for id in inner.get("impls", ()):
            yield from self._impl(self._item(id)["inner"]["impl"])

    def _variants(self, item: Json, enum: Json) -> Iterator[str]:
        variants = list(map(self._item, enum["variants"]))
        # A match on such an enum breaks when a variant is added.
        if "#[non_exhaustive]" not in item["attrs"]:
            yield f"has only the variants {', '.join(it['name'] for it in variants)}"
        for variant in variants:
            name = f"variant {variant['name']}"
            yield name
            fields = self._fields(variant, variant["inner"]["variant"]["kind"])
            yield from (f"{name} {fact}" for fact in fields)

    def _fields(self, owner: Json, shape: Json) -> Iterator[str]:
        kind, content = variant_of(shape)
        if kind == "tuple":
            ids, has_private = content, None in content
        elif content:
            ids, has_private = content["fields"], content["has_stripped_fields"]
        else:
            ids, has_private = [], False
        fields = [self._item(id) for id in ids if id is not None]
        for field in fields:
            yield f"field {field['name']}: {self._type(field['inner']['struct_field'])}"
        # A literal of such a type breaks when a field is added.
        if not has_private and "#[non_exhaustive]" not in owner["attrs"]:
            names = ", ".join(sorted(field["name"] for field in fields))
            yield f"has only the fields {names}" if names else "has no fields"

    def _impl(self, impl: Json) -> Iterator[str]:
        if impl["blanket_impl"] or impl["is_negative"]:
            return
        items = list(map(self._item, impl["items"]))
        generics, owner = self._generics(impl["generics"]), self._type(impl["for"])
        if impl["trait"] is None:
            scope = f"impl{generics} {owner} " if "<" in owner else ""
            for item in items:
                yield from (scope + fact for fact in self._facts_of(item))
            return
        trait = self._path(impl["trait"])
        if trait in UNSTABLE_TRAITS:
            return
        yield f"impl{generics} {trait} for {owner}"
        for item in items:
            if alias := item["inner"].get("assoc_type"):
                yield f"{trait}::{item['name']} = {self._type(alias['type'])}"

    def _function(self, name: str, function: Json) -> str:
        header, signature = function["header"], function["sig"]
        words = [word for word in ("unsafe", "async") if header[f"is_{word}"]]
        inputs = ", ".join(
            ("self: " if parameter == "self" else "") + self._type(type)
            for parameter, type in signature["inputs"]
        )
        head = " ".join([*words, "fn", name]) + self._generics(function["generics"])
        return f"{head}({inputs}){self._output(signature['output'])}"

    def _output(self, type: Json) -> str:
        return f" -> {self._type(type)}" if type else ""

    def _generics(self, generics: Json) -> str:
        """Bounds are listed alike, whether they stand inline or after `where`."""
        bounds: dict[str, list[str]] = {}
        for parameter in generics["params"]:
            name, (kind, inner) = parameter["name"], variant_of(parameter["kind"])
            if kind == "lifetime":
                bounds[name] = list(inner["outlives"])
            elif kind == "const":
                bounds[f"const {name}"] = [self._type(inner["type"])]
            elif not inner["is_synthetic"]:
                bounds[name] = list(map(self._bound, inner["bounds"]))
        for kind, inner in map(variant_of, generics["where_predicates"]):
            if kind == "lifetime_predicate":
                bounds.setdefault(inner["lifetime"], []).extend(inner["outlives"])
            else:
                more = map(self._bound, inner["bounds"])
                bounds.setdefault(self._type(inner["type"]), []).extend(more)
        return angled(
            f"{name}: {' + '.join(sorted(own))}" if own else name
            for name, own in bounds.items()
        )

    def _bound(self, bound: Json) -> str:
        kind, inner = variant_of(bound)
        if kind == "outlives":
            return str(inner)
        if kind == "use":
            return f"use<{', '.join(variant_of(it)[1] for it in inner)}>"
        maybe = "?" if inner["modifier"] == "maybe" else ""
        return maybe + self._path(inner["trait"])

    def _type(self, type: Json) -> str:
        kind, inner = variant_of(type)
        match kind:
            case "primitive" | "generic" | "lifetime":
                return str(inner)
            case "type":
                return self._type(inner)
            case "resolved_path":
                return self._path(inner)
            case "borrowed_ref":
                lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
                mutable = "mut " if inner["is_mutable"] else ""
                return f"&{lifetime}{mutable}{self._type(inner['type'])}"
            case "tuple":
                return f"({', '.join(map(self._type, inner))})"
            case "slice":
                return f"[{self._type(inner)}]"
            case "array":
                return f"[{self._type(inner['type'])}; {inner['len']}]"
            case "impl_trait":
                return "impl " + " + ".join(sorted(map(self._bound, inner)))
            case "dyn_trait":
                traits = sorted(self._path(it["trait"]) for it in inner["traits"])
                return "dyn " + " + ".join(filter(None, [*traits, inner["lifetime"]]))
            case "qualified_path":
                return f"{self._type(inner['self_type'])}::{inner['name']}"
        sys.exit(f"teach this script to write a type of the kind {kind}")

    def _path(self, path: Json) -> str:
        return self._name(path) + self._arguments(path["args"])

    def _name(self, path: Json) -> str:
        if path["id"] in self._names:
            return self._names[path["id"]]
        summary = self._crate["paths"].get(str(path["id"]))
        segments: list[str] = summary["path"] if summary else path["path"].split("::")
        crate, name = segments[0], segments[-1]
        if crate not in STANDARD_CRATES:
            return f"{crate}::{name}"
        # The standard library has several of each of these.
        is_ambiguous = name in ("Error", "ErrorKind", "Result", "Write")
        if is_ambiguous and segments[1] != "result":
            return f"{segments[1]}::{name}"
        return name

    def _arguments(self, arguments: Json) -> str:
        if arguments is None:
            return ""
        kind, inner = variant_of(arguments)
        if kind == "parenthesized":
            inputs = ", ".join(map(self._type, inner["inputs"]))
            return f"({inputs}){self._output(inner['output'])}"
        constraints = (
            f"{it['name']} = {self._type(it['binding']['equality'])}"
            for it in inner["constraints"]
        )
        return angled([*map(self._type, inner["args"]), *constraints])


def feature_facts() -> set[str]:
    features = manifest("lib/Cargo.toml")["features"]
    defaults = {f"feature {name} is a default" for name in features["default"]}
    return {f"feature {name}" for name in features} | defaults


def main() -> None:
    # A fact is kept under any features that give it, and promised under the first.
    kept, to_promise = feature_facts(), feature_facts()
    seen: set[str] = set()
    for features in FEATURE_SETS:
        facts = set(Api(rustdoc(features)).facts())
        kept |= {f"[{features}] {fact}" for fact in facts}
        to_promise |= {f"[{features}] {fact}" for fact in facts - seen}
        seen |= facts

    promised = set(LISTING.read_text().splitlines())
    if os.environ.get("KFSCK_PROMISE"):
        promised |= to_promise
        LISTING.write_text("".join(f"{line}\n" for line in sorted(promised)))
    if not promised:
        sys.exit(f"{LISTING} is empty")
    if broken := sorted(promised - kept):
        sys.exit("\n  ".join(["released, and now gone or changed:", *broken]))
    print(f"all {len(promised)} promises of the library are kept")


if __name__ == "__main__":
    main()
