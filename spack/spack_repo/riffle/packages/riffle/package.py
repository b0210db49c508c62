# SPDX-License-Identifier: Apache-2.0

from pathlib import Path
from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage

from spack.package import *


class Riffle(CMakePackage, CudaPackage, ROCmPackage):
    """Moves slices of Kokkos Views between ranks: zigzag shards, variable-split
    all-to-all, halos and the usual collectives, over MPI, NCCL or RCCL."""

    # The project has no public address, so the recipe builds the checkout that it sits in.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("Apache-2.0")

    version("main", branch="main")

    test_requires_compiler = True

    variant("kokkos", default=True, description="Take Kokkos Views in C++")
    variant("fortran", default=False, description="Install the Fortran module")
    variant("openmp", default=False, description="Pack host data on Kokkos's OpenMP threads")
    variant("nccl", default=False, description="Carry device data over NCCL, or RCCL with +rocm")
    variant("shared", default=True, description="Build a shared library")
    variant("examples", default=False, description="Install the examples and riffle-bench")
    variant("python", default=False, description="Install the Python package")

    conflicts("+openmp", when="~kokkos", msg="+openmp uses Kokkos's threads")
    conflicts("+cuda", when="+rocm", msg="Riffle has one GPU back end at a time")
    conflicts("+nccl", when="~cuda ~rocm", msg="+nccl needs +cuda or +rocm")
    conflicts("cuda_arch=none", when="+cuda", msg="+cuda needs a cuda_arch")
    conflicts("amdgpu_target=none", when="+rocm", msg="+rocm needs an amdgpu_target")
    conflicts("^kokkos+cmake_lang", msg="Riffle needs Kokkos's compiler or its wrapper")
    conflicts("^kokkos+cuda", when="~cuda", msg="a CUDA Kokkos needs riffle+cuda")
    conflicts("^kokkos+rocm", when="~rocm", msg="a ROCm Kokkos needs riffle+rocm")
    conflicts("^kokkos+sycl", msg="Riffle has no kernels for Kokkos's SYCL back end")
    conflicts("^kokkos@:5.0+openmptarget", msg="Riffle has no kernels for Kokkos's OpenMPTarget")
    conflicts("^kokkos~shared~pic", when="+shared", msg="+shared needs Kokkos +shared or +pic")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("py-fypp", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    depends_on("mpi@3:")
    depends_on("hwloc@2:")
    depends_on("kokkos@3.4:", when="+kokkos")
    depends_on("kokkos+openmp", when="+kokkos +openmp")
    depends_on("googletest", type="test")
    with when("+examples"):
        depends_on("cli11", type="build")
        depends_on("nlohmann-json", type="build")
        depends_on("libpng")
        depends_on("fftw")

    with when("+python"):
        extends("python")
        depends_on("python@3.10:")
        depends_on("py-nanobind@2.12:", type="build")
        depends_on("py-numpy", type="run")

    # Kokkos's recipe refuses CUDA without its wrapper, unless the compiler knows CUDA itself.
    requires(
        "^kokkos+wrapper",
        "^kokkos %cxx=llvm",
        "^kokkos %cxx=cce",
        policy="any_of",
        when="+kokkos +cuda",
        msg="+cuda needs kokkos+wrapper, unless Kokkos is built with Clang or CCE",
    )
    # Kokkos 4.1 and later always allow lambdas in kernels.
    requires(
        "^kokkos@4.1:",
        "^kokkos@:4.0+cuda+cuda_lambda",
        when="+kokkos +cuda",
        msg="+cuda needs kokkos+cuda_lambda before Kokkos 4.1",
    )
    depends_on("nccl@2.10:", when="+nccl +cuda")
    for arch in CudaPackage.cuda_arch_values:
        depends_on(f"kokkos+cuda cuda_arch={arch}", when=f"+kokkos +cuda cuda_arch={arch}")
        # A site's NCCL serves every GPU, and is declared with none. Only an external can be that.
        requires(
            "^nccl cuda_arch=none",
            f"^nccl cuda_arch={arch}",
            policy="any_of",
            when=f"+nccl +cuda cuda_arch={arch}",
        )

    depends_on("rocprim", when="+rocm")
    # Unless it is told otherwise RCCL is built for every GPU, as a site's own is.
    depends_on("rccl", when="+nccl +rocm")
    for target in ROCmPackage.amdgpu_targets:
        depends_on(
            f"kokkos+rocm amdgpu_target={target}", when=f"+kokkos +rocm amdgpu_target={target}"
        )

    def toolchain_args(self) -> List[str]:
        """What Riffle and every program that uses it must be built with."""
        spec = self.spec
        args = []
        if spec.satisfies("+kokkos"):
            args.append(self.define("Kokkos_ROOT", spec["kokkos"].prefix))
        if spec.satisfies("+rocm"):
            args.append(self.define("CMAKE_CXX_COMPILER", spec["hip"].hipcc))
        elif spec.satisfies("^kokkos+wrapper"):
            # Kokkos installs a copy, which an external has without the wrapper's own package.
            args.append(self.define("CMAKE_CXX_COMPILER", spec["kokkos"].prefix.bin.nvcc_wrapper))
        if spec.satisfies("+cuda"):
            args.append(self.define("CUDAToolkit_ROOT", spec["cuda"].prefix))
        return args

    def find_compilers(self, env: EnvironmentModifications) -> None:
        """Tells nvcc_wrapper and Kokkos's launcher where nvcc and the host's compiler are."""
        if self.spec.satisfies("+cuda"):
            env.set("CUDA_ROOT", self.spec["cuda"].prefix)
            env.prepend_path("PATH", self.spec["cuda"].prefix.bin)
            env.set("NVCC_WRAPPER_DEFAULT_COMPILER", self["cxx"].cxx)

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        self.find_compilers(env)

    def gpu_transport_flags(self) -> List[str]:
        """Cray MPICH takes device pointers only in programs linked with its GPU transport."""
        if not self.spec.satisfies("^cray-mpich") or self.spec.satisfies("~cuda ~rocm"):
            return []
        gtl = self.spec["cray-mpich"].package.gtl_lib
        return [*gtl["ldflags"], *gtl["ldlibs"]] if gtl else []

    def cmake_args(self) -> List[str]:
        args = [
            *self.toolchain_args(),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant("RIFFLE_WITH_KOKKOS", "kokkos"),
            self.define_from_variant("RIFFLE_BUILD_FORTRAN", "fortran"),
            self.define_from_variant("RIFFLE_BUILD_EXAMPLES", "examples"),
            self.define_from_variant("RIFFLE_BUILD_BENCHMARKS", "examples"),
            self.define_from_variant("RIFFLE_ENABLE_NCCL", "nccl"),
            self.define_from_variant("RIFFLE_REQUIRE_NCCL", "nccl"),
            self.define_from_variant("RIFFLE_BUILD_PYTHON", "python"),
            self.define("RIFFLE_BUILD_TESTS", self.run_tests),
            self.define("RIFFLE_MPI_LINK_FLAGS", self.gpu_transport_flags()),
        ]
        if self.spec.satisfies("+cuda"):
            architectures = list(self.spec.variants["cuda_arch"].value)
            args.append(self.define("CMAKE_CUDA_ARCHITECTURES", architectures))
            args.append(self.define("RIFFLE_GPU", "CUDA"))
        if self.spec.satisfies("+rocm"):
            args.append(self.define("RIFFLE_GPU", "HIP"))
        if self.spec.satisfies("+rocm ~kokkos"):
            targets = self.spec.variants["amdgpu_target"].value
            args.append(self.define("CMAKE_HIP_ARCHITECTURES", list(targets)))
        if self.spec.satisfies("+python"):
            args.append(self.define("Python_EXECUTABLE", self.spec["python"].command.path))
            args.append(self.define("RIFFLE_PYTHON_INSTALL_DIR", python_platlib))
        return args

    def check(self) -> None:
        with working_dir(self.build_directory):
            ctest("--output-on-failure", "--label-exclude", "large")

    @run_after("install")
    def keep_examples_for_tests(self) -> None:
        cache_extra_test_sources(self, ["examples", "c/examples", "fortran/examples"])

    def test_examples(self) -> None:
        """build the C++ examples against the installed Riffle, and run them"""
        if self.spec.satisfies("~kokkos"):
            raise SkipTest("they need +kokkos")
        self.build_and_run("examples")

    def test_c(self) -> None:
        """build the C example against the installed Riffle, and run it"""
        self.build_and_run("c/examples")

    def test_fortran(self) -> None:
        """build the Fortran example against the installed Riffle, and run it"""
        if self.spec.satisfies("~fortran"):
            raise SkipTest("it needs +fortran")
        self.build_and_run("fortran/examples")

    def build_and_run(self, folder: str) -> None:
        tools = self.spec["cmake"].prefix.bin
        source = join_path(self.test_suite.current_test_cache_dir, folder)
        prefixes = [str(dependency.prefix) for dependency in self.spec.traverse()]
        # Spack gives a stand-alone test none of the build's environment.
        env = EnvironmentModifications()
        env.set("CC", self["c"].cc)
        env.set("CXX", self["cxx"].cxx)
        if self.spec.satisfies("+fortran"):
            env.set("FC", self["fortran"].fortran)
        self.find_compilers(env)
        with working_dir(join_path(source, "build"), create=True):
            configure = Executable(tools.cmake)
            configure.add_default_envmod(env)
            configure(source, self.define("CMAKE_PREFIX_PATH", prefixes), *self.toolchain_args())
            configure("--build", ".")
            Executable(tools.ctest)("--output-on-failure", "--no-tests=error")

    def test_python(self) -> None:
        """sum a number over two ranks from Python"""
        if self.spec.satisfies("~python"):
            raise SkipTest("it needs +python")
        program = "partial(riffle.all_reduce, x=1), ranks=2"
        imports = "import riffle; from functools import partial"
        self.spec["python"].command("-c", f"{imports}; assert riffle.launch({program}) == 2")
