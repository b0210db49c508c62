#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/src/buckets.hpp"
#include "kernels/src/lists/batch.hpp"
#include "kernels/src/lists/steps.hpp"

namespace riffle::detail {

/// Numbers of the library's own, on host or device. A cheap handle.
template <class T>
struct List {
  /// As that many columns.
  ConstTensor tensor(Index columns = 1) const {
    return ConstTensor(TensorFields{data,
                                    element_type_of<T>(),
                                    memory,
                                    Layout::right,
                                    columns > 1 ? 2 : 1,
                                    {size / columns, columns},
                                    {columns, 1},
                                    owner});
  }

  T* data = nullptr;
  Index size = 0;
  Memory memory = Memory::host;
  std::shared_ptr<const Owner> owner;
};

/// Works on lists in one memory. Outside a batch, every function returns when its work is done.
class ListEngine {
 public:
  /// Without `resources` it cannot touch a device. `device` is their GPU, or -1 for the current
  /// one.
  ListEngine(Memory memory, const Stream& stream, Pool& host, DeviceResources* resources,
             int device)
      : memory_(memory), stream_(stream), host_(host), resources_(resources), device_(device) {}

  Memory memory() const { return memory_; }
  const Stream& stream() const { return stream_; }
  /// The same, for lists in another memory.
  ListEngine in(Memory memory) const {
    ListEngine other = *this;
    other.memory_ = memory;
    return other;
  }
  /// The same, but it only queues its steps on a device, and waits only to read a list there.
  ListEngine within(Batch& batch) const {
    ListEngine queueing = *this;
    queueing.batch_ = &batch;
    return queueing;
  }

  /// Its entries are not initialised.
  template <class T = Index>
  List<T> make(Index size) const {
    const std::shared_ptr<const LeaseOwner> owner = lease(checked_product(size, sizeof(T)));
    return {reinterpret_cast<T*>(owner->lease.data()), size, memory_, owner};
  }

  /// Calls `work(engine)` with an engine that is within a batch.
  template <class Work>
  void batch(const Work& work) const {
    if (memory_ == Memory::host || batch_ != nullptr) return work(*this);
    Batch own(stream_, device_);
    work(within(own));
  }

  /// Before a list on a device is used that an earlier batch may have written: has this engine's
  /// stream wait for that batch.
  void follow(const std::shared_ptr<const Owner>& list) const;

  List<Index> filled(Index size, Index value) const {
    List<Index> list = make(size);
    run(size, steps::Fill{list.data, value});
    return list;
  }

  /// A list from either memory, in this one. It is copied only if it must be.
  template <class T>
  List<T> bring(const List<T>& list) const {
    return list.memory == memory_ ? list : copy_of(list.data, list.size, list.memory);
  }
  template <class T>
  List<T> upload(const std::vector<T>& values) const {
    return copy_of(values.data(), size_of(values), Memory::host);
  }
  template <class T>
  std::vector<T> download(const List<T>& list) const {
    std::vector<T> values(list.size);
    copy({values.data(), Memory::host}, list.data, list.memory, list.size * sizeof(T));
    return values;
  }
  template <class T>
  T read(const List<T>& list, Index i) const {
    return download(List<T>{list.data + i, 1, list.memory, nullptr})[0];
  }

  /// A user's list, from either memory.
  List<Index> integers(const IndexList& list) const;

  /// For a step that only a device has.
  template <class Step>
  void launch(Index size, const Step& step) const {
    launch(steps::number_of<Step>(), &step, size);
  }
  template <class Step>
  void run(Index size, const Step& step) const {
    if (memory_ == Memory::device) return launch(size, step);
    const Step own = step;  // No store can reach a copy, so its members stay in registers.
    for (Index i = 0; i < size; ++i) own(i, DirectAccess());
  }

  /// Calls `search(finding)`, and returns the entry that its steps have reported.
  template <class Search>
  std::optional<Index> find(const Search& search) const {
    const List<Index> entry = filled(1, greatest<Index>);
    search(steps::Finding{entry.data});
    const Index found = read(entry, 0);
    return found == greatest<Index> ? std::nullopt : std::optional(found);
  }
  /// An entry that does not lie in [0, limit).
  std::optional<Index> find_out_of_range(const List<Index>& list, Index limit) const;

  /// Replaces each entry by the sum of those before it.
  void scan(const List<Index>& list) const;
  void scan(const List<double>& list) const;

  /// Where the outputs of each of a source's entries start, and then how many there are in all.
  template <class Source>
  List<Index> count_outputs(Index size, const Source& source) const {
    List<Index> starts = make(size + 1);
    run(size + 1, steps::CountOutputs<Source>{source, size, starts.data});
    scan(starts);
    return starts;
  }
  template <class Source>
  void write_outputs(const List<Index>& starts, const Source& source) const {
    run(starts.size - 1, steps::WriteOutputs<Source>{source, starts.data});
  }

  struct Sorted {
    List<Index> keys;
    List<Index> order;   ///< Where each of them stood.
    List<Index> starts;  ///< If asked for: where each key up to the limit starts, and one more.
  };
  /// A stable sort of keys in [0, limit), in time that grows with their number and with the limit.
  Sorted sort(RowList keys, Index size, Index limit, bool with_starts = false) const;

  /// Both lists are in this memory.
  Buckets bucket(const BucketRequest& request) const;

 private:
  template <class T>
  List<T> copy_of(const T* values, Index size, Memory from) const {
    List<T> list = make<T>(size);
    copy({list.data, memory_}, values, from, size * sizeof(T));
    return list;
  }
  std::shared_ptr<const LeaseOwner> lease(Index bytes) const;
  void wait() const;
  void copy(std::pair<void*, Memory> to, const void* from, Memory source, Index bytes) const;
  void launch(std::size_t number, const void* step, Index size) const;

  Memory memory_;
  const Stream& stream_;
  Pool& host_;
  DeviceResources* resources_;
  int device_;
  Batch* batch_ = nullptr;
};

}  // namespace riffle::detail
