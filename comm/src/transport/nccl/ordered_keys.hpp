#pragma once

#include "comm/src/transport/nccl/network_calls.hpp"
#include "kernels/src/lists/key_steps.hpp"

namespace riffle::detail {

/// NCCL's `min` and `max` of floats drop a NaN. So they are taken of integers that are in the same
/// order as the floats, and in which a NaN is the extreme.
class OrderedKeys {
 public:
  /// Makes such calls work on keys, which it keeps in staging. It leaves other calls as they are.
  OrderedKeys(NetworkCalls& calls, int ranks, Pool& staging);

  void encode(void* stream) const { launch(encodings_, stream); }
  void decode(void* stream) const { launch(decodings_, stream); }

 private:
  struct Conversion {
    steps::ConvertKeys step;
    Index count;
  };

  static void launch(Span<Conversion> conversions, void* stream);

  RecycledVector<Conversion> encodings_;
  RecycledVector<Conversion> decodings_;
  RecycledVector<Pool::Lease> staging_;
};

}  // namespace riffle::detail
