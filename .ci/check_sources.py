"""Checks what no compiler does: that the docs' code is compiled code, and the recipe's options."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def squeezed(code: str) -> str:
    return re.sub(r"\s+", "", code)


def uncompiled_snippets() -> Iterator[str]:
    sources = [*ROOT.glob("examples/**/*.?pp"), *ROOT.glob("*/examples/*.[pcf]*")]
    sources += ROOT.glob("examples/*/CMakeLists.txt")
    programs = [squeezed(path.read_text()) for path in sources]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for snippet in re.findall(
            r"```(?:cpp|python|fortran|cmake(?=\ncmake_minimum))\n(.*?)```",
            page.read_text(),
            re.DOTALL,
        ):
            if not any(squeezed(snippet) in program for program in programs):
                yield f"{page.name}: this code is in no example: {snippet.splitlines()[0]}"


def unknown_recipe_options() -> Iterator[str]:
    cmake = (ROOT / "CMakeLists.txt").read_text()
    known = set(re.findall(r'^(?:option|set)\((RIFFLE_\w+) "', cmake, re.MULTILINE))
    known |= {"BUILD_SHARED_LIBS", "Kokkos_ROOT", "Python_EXECUTABLE", "RIFFLE_PYTHON_INSTALL_DIR"}
    known |= {"CMAKE_CUDA_ARCHITECTURES", "CMAKE_CXX_COMPILER", "CMAKE_PREFIX_PATH"}
    known |= {"CUDAToolkit_ROOT", "CMAKE_HIP_ARCHITECTURES", "RIFFLE_GPU"}
    recipe = (ROOT / "spack/spack_repo/riffle/packages/riffle/package.py").read_text()
    used = re.findall(r'\.define(?:_from_variant)?\(\s*"(\w+)"', recipe)
    if not used:
        yield "package.py: found no CMake arguments to check"
    for name in sorted(set(used) - known):
        yield f"package.py: {name} is not an option of the project"


if __name__ == "__main__":
    sys.exit("\n".join([*uncompiled_snippets(), *unknown_recipe_options()]) or 0)
