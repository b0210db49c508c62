#include "comm/src/runtime/cache/call_cache.hpp"

#include <algorithm>

#include "comm/src/runtime/cache/kept_call.hpp"

namespace riffle::detail {

namespace {

/// More than the calls of a time step, each with two or three sets of arrays on a device.
constexpr std::size_t most_kept_calls = 64;
constexpr Index most_kept_bytes = Index{32} << 20;

// A call that stages more than this takes so long that its planning does not show.
constexpr Index kept_bytes_for_a_call = Index{512} << 10;
constexpr Index kept_bytes_for_a_piece = Index{8} << 10;

template <class Small>
Index byte_at(int place, Small value) {
  return static_cast<Index>(value) << (8 * place);
}

}  // namespace

CallKey::CallKey(const Group& group, const Request& request) {
  constexpr std::size_t words_for_call = 5;
  constexpr std::size_t most_words_for_tensor = 5 + 2 * max_rank;
  // Members would be reloaded after each word, since a store might have changed them.
  Index* end = words_.extend(words_for_call + request.subjects.size() +
                             most_words_for_tensor * request.tensors());
  std::uint64_t hash = 0;
  const auto add = [&](Index word) {
    *end++ = word;
    hash = hash * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(word);
  };
  const auto add_pair = [&](auto high, auto low) {
    add(static_cast<Index>(static_cast<std::uint64_t>(high) << 32 |
                           static_cast<std::uint32_t>(low)));
  };
  const StreamFields& stream = group.stream().fields();
  add_pair(tuning().version, byte_at(0, request.operation) | byte_at(1, Access::is_async(group)) |
                                 byte_at(2, stream.on_device) |
                                 byte_at(3, Access::is_derivative(group)));
  add(reinterpret_cast<std::intptr_t>(stream.native));
  add_pair(request.numbers[0], request.numbers[1]);
  add_pair(request.numbers[2], request.numbers[3]);
  add_pair(request.subjects.size(), request.size_of_list(0));
  for (const Subject* const subject : request.subjects)
    add(reinterpret_cast<std::intptr_t>(subject));

  for (const Tensors* const list : request.lists) {
    if (list == nullptr) continue;
    for (const ConstTensor& tensor : *list) {
      const TensorFields& fields = tensor.fields();
      add(byte_at(0, fields.type.scalar) | byte_at(1, fields.components) |
          byte_at(2, fields.memory) | byte_at(3, fields.layout) | byte_at(4, fields.rank) |
          byte_at(5, tensor.is_partial()) | byte_at(6, tensor.is_blocked()));
      add_pair(fields.type.size, fields.type_hash);
      for (int axis = 0; axis < fields.rank; ++axis) {
        add(fields.extents[axis]);
        add(fields.strides[axis]);
      }
      if (!tensor.is_partial()) continue;
      for (const Index word : {tensor.offset(), tensor.size(), tensor.rows()}) add(word);
    }
  }
  words_.truncate(end);
  hash_ = hash;
}

void EndOfUse::operator()(KeptCall* kept) const {
  if (!kept->end_use()) delete kept;
}

void CallCache::Drop::operator()(KeptCall* kept) const {
  if (!kept->leave_cache()) delete kept;
}

bool CallCache::is_worth_keeping(const Call& call, Index held) {
  return held <=
         std::min(kept_bytes_for_a_call + kept_bytes_for_a_piece * size_of(call.plan.pieces),
                  most_kept_bytes);
}

CallCache::Use CallCache::find(const CallKey& key, const Group& group, const Request& request) {
  for (Entry& entry : entries_) {
    if (entry.hash != key.hash() || !entry.kept->begin_use(key, group, request)) continue;
    entry.last_use = ++uses_;
    ++hits_;
    return Use(entry.kept.get());
  }
  // Their buffers can then serve the call that is about to be planned.
  const auto is_orphan = [](const Entry& entry) { return entry.kept->has_lost_a_subject(); };
  entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_orphan), entries_.end());
  return nullptr;
}

CallCache::Use CallCache::keep(const CallKey& key, const Request& request, ActivityPointer<Run> run,
                               Index held) {
  // The run is under way, so if memory runs out here, the group fails.
  Run& begun = *run;
  return begun.guarded([&] {
    Index total = held;
    for (const Entry& entry : entries_) total += entry.held;
    while (entries_.size() >= most_kept_calls || total > most_kept_bytes) {
      const auto is_older = [](const Entry& a, const Entry& b) { return a.last_use < b.last_use; };
      const auto oldest = std::min_element(entries_.begin(), entries_.end(), is_older);
      total -= oldest->held;
      std::swap(*oldest, entries_.back());
      entries_.pop_back();
    }
    entries_.reserve(most_kept_calls);
    auto* const kept = new KeptCall(key, request, run);
    entries_.push_back({key.hash(), ++uses_, held, {kept, Drop()}});
    return Use(kept);
  });
}

}  // namespace riffle::detail
