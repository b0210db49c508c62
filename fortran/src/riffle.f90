!> All of Riffle for Fortran.
module riffle
  use riffle_c, only: riffle_array, riffle_success, riffle_invalid_argument, riffle_unsupported, &
      riffle_mismatch, riffle_timeout, riffle_transport_error, riffle_host, riffle_device, &
      riffle_max_rank, riffle_transport_automatic, riffle_transport_messages, &
      riffle_transport_staged, riffle_transport_gpu_aware, riffle_transport_nccl, riffle_spread, &
      riffle_tail, riffle_pad, riffle_rotate, riffle_owned, riffle_kept, riffle_stencil_box, &
      riffle_stencil_star, riffle_sum, riffle_prod, riffle_min, riffle_max, riffle_avg, &
      riffle_add, riffle_replace
  use riffle_groups
  use riffle_shardings
  use riffle_grids
  use riffle_domains
  use riffle_routes
  use riffle_operations
  use riffle_rooted
  implicit none (type, external)
  public
  private :: place_of, handles_of
end module riffle
