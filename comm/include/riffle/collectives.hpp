#pragma once

#include <riffle/group.hpp>
#include <riffle/sharding.hpp>
#include <riffle/task.hpp>
#include <riffle/tensor_list.hpp>

// Operations that move slices along an axis. A negative `dim` counts from the end.
namespace riffle {

/// Joins equal parts along `dim`, in rank order. An input may be its own slot of the output.
/// An output with one axis more than its input gets the parts stacked along `dim`.
/// For an input made by `partial`, rank q's piece lands at element `q * numel` of the output.
Task all_gather(const Group& group, const In& in, const Out& out, int dim = 0);

/// Gives every rank the whole tensor, in its original order.
Task unshard(const Group& group, const Sharding& sharding, const In& local, const Out& full,
             int dim = 0);

/// Goes from one sharding to another in one step.
Task reshard(const Group& group, const Sharding& from, const Sharding& to, const In& in,
             const Out& out, int dim = 0);

/// As `all_gather` and `unshard`, for the root alone. Other ranks' `out` is ignored.
Task gather(const Group& group, const In& in, const Out& out, int root, int dim = 0);
Task gather(const Group& group, const Sharding& sharding, const In& in, const Out& out, int root,
            int dim = 0);

/// The reverse of `gather`. Other ranks' `in` is ignored.
Task scatter(const Group& group, const In& in, const Out& out, int root, int dim = 0);
Task scatter(const Group& group, const Sharding& sharding, const In& in, const Out& out, int root,
             int dim = 0);

/// Cuts `in` into equal parts along `split_dim`, sends part q to rank q, and joins what arrives
/// along `concat_dim`.
Task all_to_all(const Group& group, const In& in, const Out& out, int split_dim = 0,
                int concat_dim = 0);

/// The same with uneven parts: `in` is whole along `split_dim` and sharded by `concat` along
/// `concat_dim`; `out` is sharded by `split` along `split_dim` and whole along `concat_dim`.
Task all_to_all(const Group& group, const Sharding& split, const Sharding& concat, const In& in,
                const Out& out, int split_dim = 0, int concat_dim = 0);

/// Copies the root's tensors over everyone else's.
Task broadcast(const Group& group, const Out& tensors, int root);

/// Completes once every rank has made the call. Fences no GPU work.
Task barrier(const Group& group);

}  // namespace riffle
