"""Builds the runtime and its tests with clang's sanitizers, and runs them."""

from __future__ import annotations

from collections.abc import Sequence

from .build import build, jobs
from .common import BUILD, ROOT, STATE, StepError, run, say, update
from .environment import Environment

SANITIZERS = {"address": "address,undefined", "thread": "thread"}


def sanitize(env: Environment, names: Sequence[str]) -> None:
    if env.offline:
        raise StepError("the sanitizers come with the toolchain, which a bundle does not hold")
    build(env, ["ingot_compiler"])
    for name in names:
        say(f"Testing the runtime with -fsanitize={SANITIZERS[name]}")
        folder = update(STATE / f"sanitize-{name}", env.identity, lambda folder: folder.mkdir())
        options = [
            *env.cmake_options,
            f"-DCMAKE_CXX_FLAGS=-O1 -gline-tables-only -fsanitize={SANITIZERS[name]} -fno-sanitize-recover=all",
            "-DINGOT_BUILD_BACKEND=OFF",
            "-DINGOT_BUILD_TESTS=ON",
            f"-DINGOT_PREBUILT_COMPILER={BUILD / 'ingotc'}",
        ]
        run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "--log-level=WARNING", *options], env.variables)
        run(["ninja", "-C", folder, "-j", jobs(), "--quiet", "runtime_tests"], env.variables)
        run([folder / "tests/runtime/runtime_tests", "--gtest_brief=1"], env.variables)
