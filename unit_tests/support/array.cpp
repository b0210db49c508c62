#include "unit_tests/support/array.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>

#include "core/src/gpu/runtime.hpp"
#include "core/src/pool.hpp"

namespace riffle::test {

using namespace detail;

namespace {

constexpr unsigned char poison = 0xa5;

struct Device {
  gpu::Handle stream = gpu::make_stream();
  gpu::Handle reader = gpu::make_stream();
  // Freeing would wait for the whole device, and hide a missing wait.
  Pool memory{Space::device};
  Pool pinned{Space::pinned};
};

Device* device = nullptr;

}  // namespace

void use_device() { device = new Device; }
Memory test_memory() { return device != nullptr ? Memory::device : Memory::host; }
Stream test_stream() { return device != nullptr ? Stream(device->stream.get()) : Stream(); }

const Array& for_good(Array array) {
  static auto& arrays = *new std::deque<Array>;
  return arrays.emplace_back(std::move(array));
}

struct Array::Storage {
  ~Storage() { await_upload(); }

  void await_upload() const {
    if (uploaded) gpu::wait(device->reader.get(), uploaded.get());
    if (uploaded) gpu::synchronize(device->reader.get());
  }

  std::vector<unsigned char> host;
  Pool::Lease pinned;
  Pool::Lease on_device;
  gpu::Handle uploaded;
};

template <class Visitor>
void Array::for_each_element(const Visitor& visit) const {
  Shape index(shape_.size());
  Index offset = start_;
  for (Index flat = 0, size = product(shape_); flat < size; ++flat) {
    visit(flat * type_.size, offset * type_.size);
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      offset += strides_[axis];
      if (++index[axis] < shape_[axis]) break;
      offset -= shape_[axis] * strides_[axis];
      index[axis] = 0;
    }
  }
}

Array::Array(const Dense& content, Layout layout, Random* random)
    : type_(content.type),
      shape_(content.shape),
      strides_(shape_.size()),
      layout_(layout),
      storage_(std::make_shared<Storage>()) {
  const auto rank = static_cast<Index>(shape_.size());
  Shape inner_first = iota(rank);
  if (layout != Layout::left) std::reverse(inner_first.begin(), inner_first.end());
  const bool gaps = random != nullptr && random->one_in(2);
  const bool shuffled = random != nullptr && layout == Layout::strided;
  for (Index i = 1; shuffled && i < rank; ++i)
    std::swap(inner_first[i], inner_first[random->below(i + 1)]);
  Index size = gaps && shuffled ? random->between(1, 2) : 1;
  for (const Index axis : inner_first) {
    strides_[axis] = size;
    size *= shape_[axis] + (gaps && random->one_in(2) ? random->between(1, 2) : 0);
  }
  if (gaps) start_ = random->between(0, 3);
  std::vector<unsigned char>& host = storage_->host;
  host.assign((start_ + size + 1) * type_.size, poison);
  if (device != nullptr) {
    storage_->pinned = device->pinned.lease(static_cast<Index>(host.size()));
    storage_->on_device = device->memory.lease(static_cast<Index>(host.size()));
  }
  write(content);
}

void Array::write(const Dense& content) const {
  std::vector<unsigned char>& host = storage_->host;
  for_each_element(
      [&](Index flat, Index at) { std::memcpy(&host[at], &content.bytes[flat], type_.size); });
  if (device == nullptr) return;
  storage_->await_upload();
  std::memcpy(storage_->pinned.data(), host.data(), host.size());
  gpu::copy(storage_->on_device.data(), storage_->pinned.data(), host.size(), device->stream.get());
  storage_->uploaded = gpu::make_event();
  gpu::record(storage_->uploaded.get(), device->stream.get());
}

Tensor Array::slice(int dim, Index begin, Index count) const {
  auto* const base = device != nullptr ? storage_->on_device.data()
                                       : reinterpret_cast<std::byte*>(storage_->host.data());
  const Index offset = start_ + (dim < 0 ? 0 : begin * strides_[dim]);
  return Tensor::wrap(base + offset * type_.size, type_,
                      dim < 0 ? shape_ : with_extent(shape_, dim, count), strides_, test_memory(),
                      layout_);
}

Dense Array::read(bool in_stream_order) const {
  std::vector<unsigned char> now = storage_->host;
  if (device != nullptr) {
    void* const stream = (in_stream_order ? device->stream : device->reader).get();
    gpu::wait(stream, storage_->uploaded.get());
    gpu::copy(now.data(), storage_->on_device.data(), now.size(), stream);
    gpu::synchronize(stream);
  }
  Dense dense{type_, shape_, std::vector<unsigned char>(product(shape_) * type_.size)};
  for_each_element([&](Index flat, Index at) {
    std::memcpy(&dense.bytes[flat], &now[at], type_.size);
    std::memset(&now[at], poison, type_.size);
  });
  if (std::any_of(now.begin(), now.end(), [](unsigned char byte) { return byte != poison; })) {
    throw std::runtime_error("a byte between a tensor's elements was written");
  }
  return dense;
}

}  // namespace riffle::test
