#include "comm/src/operations/routes/images.hpp"

#include <algorithm>
#include <cstring>

#include "core/src/process.hpp"
#include "kernels/src/host/particles.hpp"
#include "kernels/src/lists/particles.hpp"

namespace riffle {

using namespace detail;

namespace {

/// The first byte of the images in a note. A rank tells itself only where they are.
enum class ImageForm : std::uint8_t { one_for_all, narrow, wide, own };

/// A narrow image is stored with this added.
constexpr Image narrow_bias = 128;

const Domain& domain_of(const Route& route) {
  if (const Domain* const domain = Access::domain(route)) return *domain;
  reject("the route is from ", name_of(Access::state(route)->made_as),
         ", and only Route::to_ghosts has images");
}

}  // namespace

void ImageRider::write(int to, Index first, Index count, RecycledVector<std::byte>& note) const {
  if (leaving_.memory == Memory::device || count == 0) return;
  const Image* const images = leaving_.data + first * axes_;
  if (to == me_) {
    note.resize(note.size() + 1 + sizeof first, static_cast<std::byte>(ImageForm::own));
    std::memcpy(&note[note.size() - sizeof first], &first, sizeof first);
    return;
  }
  const bool are_alike = std::equal(images + axes_, images + count * axes_, images);
  const Index size = are_alike ? axes_ : count * axes_;
  const std::size_t start = note.size() + 1;
  note.resize(start + size);
  std::byte* const narrow = &note[start];
  std::uint32_t bits = 0;
  for (Index i = 0; i < size; ++i) {
    const auto biased = static_cast<std::uint32_t>(images[i] + narrow_bias);
    narrow[i] = static_cast<std::byte>(biased);
    bits |= biased;
  }
  const ImageForm form = are_alike      ? ImageForm::one_for_all
                         : bits <= 0xff ? ImageForm::narrow
                                        : ImageForm::wide;
  note[start - 1] = static_cast<std::byte>(form);
  if (form == ImageForm::narrow) return;
  note.resize(start + size * sizeof(Image));
  std::memcpy(&note[start], images, size * sizeof(Image));
}

void ImageRider::read(Index count, Span<std::byte> written) {
  if (!written.empty())
    notes_.emplace_back(count * axes_, RecycledVector<std::byte>(written.begin(), written.end()));
}

List<Image> ImageRider::arrived(const ListEngine& lists) const {
  Index total = 0;
  for (const auto& [size, note] : notes_) total += size;
  List<Image> list = lists.make<Image>(total);
  Image* images = list.data;
  for (const auto& [size, note] : notes_) {
    const auto form = static_cast<ImageForm>(note[0]);
    if (form == ImageForm::narrow) {
      std::transform(note.begin() + 1, note.end(), images,
                     [](std::byte biased) { return static_cast<Image>(biased) - narrow_bias; });
    } else if (form == ImageForm::own) {
      Index first = 0;
      std::memcpy(&first, &note[1], sizeof first);
      std::copy_n(leaving_.data + first * axes_, size, images);
    } else {
      std::memcpy(images, &note[1], note.size() - 1);
    }
    for (Index done = axes_; form == ImageForm::one_for_all && done < size; done *= 2) {
      std::copy_n(images, std::min(done, size - done), images + done);
    }
    images += size;
  }
  return list;
}

AddShifts detail::shifts_for(const Route& route, const ConstTensor& positions,
                             const ListEngine& lists) {
  const Geometry& cell = domain_of(route).state().geometry;
  return {positions_of(positions, cell.axes), Access::state(route)->images.in(lists), cell};
}

Route Route::in_domain(const Domain& domain) const try {
  const GridState& own = domain_of(*this).grid().state();
  const GridState& other = domain.grid().state();
  if (other.axes() != own.axes())
    reject("the domain has ", other.axes(), " axes, but the route's has ", own.axes());
  for (int axis = 0; axis < own.axes(); ++axis) {
    if (other.periodic[axis] == own.periodic[axis]) continue;
    reject("axis ", counted_axis(axis), " is ", own.periodic[axis] ? "periodic" : "open",
           " in the route's domain, but not in this one");
  }
  Route copy = *this;
  copy.domain_ = make_recycled<Domain>(domain);
  return copy;
} catch (...) {
  rethrow_from("riffle::Route::in_domain");
}

void add_images(const Stream& stream, const Route& route, const Tensor& ghost_positions) try {
  const ProfileRegion region("add_images");
  domain_of(route);
  if (is_recording) {
    reject(
        "it is a local call, so in the body of a prepare it would run once and not be recorded; ",
        "use fill_ghosts, which shifts the positions in every run");
  }
  change_positions(stream, {ghost_positions}, [&](const ListEngine& lists) {
    const AddShifts job = shifts_for(route, ghost_positions, lists);
    const Tensors list{shaped_as_rows(ghost_positions)};
    Arguments(nullptr, &list).require_out({0, route.rows_out(), "the route delivers"});
    lists.memory() == Memory::host ? host::add_shifts(HostEngine(stream), job)
                                   : lists.launch(job.positions.rows, job);
  });
} catch (...) {
  rethrow_from("riffle::add_images");
}

void add_images(const Route& route, const Tensor& ghost_positions) {
  add_images(Stream(), route, ghost_positions);
}

}  // namespace riffle
