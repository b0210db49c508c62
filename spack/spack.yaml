# An example environment: spack -e spack install
spack:
  repos:
    - spack_repo/riffle
  specs:
    - riffle +examples +openmp
    # - riffle +examples +cuda +nccl cuda_arch=80
    # - riffle +examples +rocm +nccl amdgpu_target=gfx90a
  view: true
  concretizer:
    unify: true
