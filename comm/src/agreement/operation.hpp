#pragma once

#include <array>
#include <cstdint>

namespace riffle::detail {

enum class Operation : std::uint8_t {
  all_gather,
  all_gather_int32,
  unshard,
  reshard,
  gather,
  scatter,
  all_to_all,
  broadcast,
  barrier,
  all_reduce,
  reduce,
  reduce_scatter,
  inclusive_scan,
  exclusive_scan,
  shift,
  exchange,
  exchange_back,
  migrate,
  fill_ghosts,
  fold_ghosts,
  any_outside,
  by_splits,
  by_destination,
  by_pairs,
  by_request,
  by_ids,
  balanced,
  ragged,
  to_owners,
  to_ghosts,
  fill_halo,
  fold_halo,
  reshard_grid,
  gather_grid,
  scatter_grid,
  gathered,
  gathered_domain,
  split,
  prepare,
  finish,
  send,
  recv,
  send_recv
};

inline const char* name_of(Operation operation) {
  static constexpr std::array names{"all_gather",
                                    "all_gather_int32",
                                    "unshard",
                                    "reshard",
                                    "gather",
                                    "scatter",
                                    "all_to_all",
                                    "broadcast",
                                    "barrier",
                                    "all_reduce",
                                    "reduce",
                                    "reduce_scatter",
                                    "inclusive_scan",
                                    "exclusive_scan",
                                    "shift",
                                    "exchange",
                                    "exchange_back",
                                    "migrate",
                                    "fill_ghosts",
                                    "fold_ghosts",
                                    "any_outside",
                                    "Route::by_splits",
                                    "Route::by_destination",
                                    "Route::by_pairs",
                                    "Route::by_request",
                                    "Route::by_ids",
                                    "Route::balanced",
                                    "Route::ragged",
                                    "Route::to_owners",
                                    "Route::to_ghosts",
                                    "fill_halo",
                                    "fold_halo",
                                    "reshard",
                                    "gather",
                                    "scatter",
                                    "Grid::gathered",
                                    "Domain::gathered",
                                    "Group::split",
                                    "prepare",
                                    "launch's shutdown",
                                    "send",
                                    "recv",
                                    "send_recv"};
  return names.at(static_cast<std::size_t>(operation));
}

/// Whether every rank makes the call, so that it has a number in the group's sequence.
constexpr bool is_collective(Operation operation) { return operation < Operation::send; }

}  // namespace riffle::detail
