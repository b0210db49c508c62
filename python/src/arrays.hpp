#pragma once

#include <riffle/index_list.hpp>
#include <riffle/tensor_list.hpp>

#include "python/src/exports.hpp"

namespace riffle::python {

/// A parameter that takes a sequence of integers, or an array of them.
struct Integers {
  nb::handle object;
  bool may_be_bool = false;  ///< Otherwise a list of `bool` is taken for a mask, and refused.
};

/// An array of a prepared call, and where its elements were then.
struct PreparedArray {
  nb::object array;
  bool is_written;
  detail::TensorFields place;
  bool may_move;
  Py_ssize_t references = 0;  ///< To the array, which this and its memory's owner hold.
};

/// Describes the arrays of one call to the library, without copying them. The descriptions keep
/// their memory alive. It finds their GPU and their stream on the way.
class Arrays {
 public:
  /// While it lasts, the arrays of this thread's calls are added to a list.
  class Noting {
   public:
    explicit Noting(std::vector<PreparedArray>& list);
    Noting(const Noting&) = delete;
    Noting& operator=(const Noting&) = delete;
    ~Noting();
  };

  /// While it lasts, this thread's calls need not ask PyTorch again what these two are: an
  /// ordinary tensor, and a new one like it.
  struct Known {
    Known(nb::handle its_input, nb::handle its_result);
    Known(const Known&) = delete;
    Known& operator=(const Known&) = delete;
    ~Known();

    nb::handle input;
    nb::handle result;
  };

  explicit Arrays(const char* call) : call_(call) {}

  /// Each takes one array, a list or a tuple of them, or None. Unless it is switched off, a tensor
  /// that autograd is following is refused, since its caller would have recorded the call.
  In inputs(nb::handle arrays);
  Out outputs(nb::handle arrays);
  /// The library compares the dtypes of records only between ranks, so this does it within a call.
  void require_same_records() const;

  /// For an array that gradients do not flow through, or that they pass unchanged.
  ConstTensor parameter(nb::handle array, const char* name);
  Tensor changed(nb::handle array, const char* name);
  IndexList integers(Integers list, const char* name);
  /// Takes the array as a call does, and refuses it unless its elements are where they were.
  void require_unmoved(const PreparedArray& prepared);

  /// The GPU that the arrays are on, or -1.
  int device() const { return device_; }
  /// The current stream of the first array on a GPU. It is ordered after the work on the others.
  const Stream& stream() const { return stream_; }
  /// A function that returns the stream on which the program will next use all the arrays. It is
  /// null unless they are on a GPU, and are of one library that has a current stream.
  const nb::object& current_stream() const { return current_stream_; }
  /// `stream`, for a local call, which need not wait if the program will go on to use that.
  Stream local_stream() const {
    detail::StreamFields fields = stream_.fields();
    fields.is_followed = current_stream_.is_valid();
    return Stream(std::move(fields));
  }
  QueuedArrays queued() const { return {stream_.fields().native, on_device_}; }

  /// The group on that stream. It must be on the same GPU as the arrays.
  Group on(const PyGroup& group) const;

 private:
  struct Role {
    const char* name;
    int index;  ///< In its list, or -1.
    bool is_written;
    bool may_need_gradient;
    bool is_kept = false;  ///< By a prepared call, for which a copy would not do.
  };
  struct Record {
    int index;
    bool is_written;
    nb::object array;
  };

  template <class Element>
  detail::TensorList<Element> list_of(nb::handle arrays, const char* name);
  detail::TensorFields describe(nb::handle array, Role role);
  Exported export_from_torch(nb::handle tensor, const Role& role);
  Exported export_any(nb::handle array, const Role& role);
  /// Says whether the array's library has the call's stream as its current one.
  bool join(nb::handle array, int device);
  template <class... Parts>
  [[noreturn]] void refuse_as(const Role& role, const Parts&... parts) const;

  const char* call_;
  Stream stream_;
  nb::object current_stream_;
  int device_ = -1;
  std::optional<bool> is_watched_;  ///< Asked at the first tensor.
  std::optional<ProfiledCall> profiled_;
  std::vector<Record> records_;
  std::vector<std::shared_ptr<ArrayOwner>> on_device_;
};

}  // namespace riffle::python

template <>
struct nanobind::detail::type_caster<riffle::python::Integers> {
  NB_TYPE_CASTER(riffle::python::Integers, const_name("collections.abc.Iterable[int]"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = source;
    return true;
  }
};
