// The communication of a molecular dynamics code, which builds its routes again every few steps.
#include <array>
#include <cstring>
#include <random>

#include <riffle/route.hpp>

#include "benchmarks/bench.hpp"

namespace riffle::bench {
namespace {

using Triple = std::array<double, 3>;

constexpr double side = 100;
constexpr double cutoff = 2.5;

/// A rank's slab of the periodic box, which is cut along x.
struct Slab {
  explicit Slab(const Group& group)
      : domain(Domain::blocks({0, 0, 0}, {side, side, side}, {group.size(), 1, 1})
                   .periodic({1, 1, 1})),
        me(group.rank()),
        peers{(me + group.size() - 1) % group.size(), (me + 1) % group.size()},
        low(domain.low(me)[0]),
        high(domain.high(me)[0]) {}

  Domain domain;
  int me;
  std::array<int, 2> peers;  ///< Below and above.
  double low;
  double high;
};

/// The first `own` rows are a rank's particles, and its ghosts follow.
struct Particles {
  Particles(const Slab& slab, Index count) : x(4 * count + 64), v(x.size()), id(x.size()) {
    std::mt19937_64 random(slab.me);
    std::uniform_real_distribution<double> unit;
    for (; own < count; ++own) {
      x[own] = {slab.low + (slab.high - slab.low) * unit(random), side * unit(random),
                side * unit(random)};
      for (double& speed : v[own]) speed = 2 * unit(random) - 1;
      id[own] = slab.me * count + own;
    }
  }

  void drift() {
    for (Index i = 0; i < own; ++i) {
      for (int axis = 0; axis < 3; ++axis) x[i][axis] += v[i][axis];
    }
  }

  /// The order of the own rows does not count, and nor does that of the ghosts.
  std::uint64_t digest() const {
    std::uint64_t sum = own;
    for (Index i = 0; i < own + ghosts; ++i) {
      const Triple speed = i < own ? v[i] : Triple{};
      const std::array<double, 7> row{
          x[i][0], x[i][1], x[i][2], speed[0], speed[1], speed[2], static_cast<double>(id[i])};
      sum += std::hash<std::string_view>()({reinterpret_cast<const char*>(row.data()), sizeof row});
    }
    return sum;
  }

  Tensor own_x() { return Tensor::wrap(x.data(), {own}, {1}); }

  std::vector<Triple> x;
  std::vector<Triple> v;
  std::vector<Index> id;
  Index own = 0;
  Index ghosts = 0;
};

/// The scheme of the usual codes: particles go to the next rank, and ghosts go axis by axis.
class ByHand {
 public:
  ByHand(const Slab& slab, Particles& particles) : slab_(slab), p_(particles) {
    for (int way = 0; way < 2; ++way) {
      out_[way].resize(7 * p_.x.size() / 2);
      in_[way].resize(out_[way].size());
    }
    for (Swap& swap : swaps_) swap.rows.resize(p_.x.size() / 2);
  }

  /// One pass wraps each particle, packs those that leave, and fills each hole with the last row.
  void rehome() {
    Triple* const x = p_.x.data();
    const double low = slab_.low;
    const double high = slab_.high;
    const bool is_alone = slab_.peers[0] == slab_.me;
    std::array<double*, 2> ends{out_[0].data(), out_[1].data()};
    Index own = p_.own;
    for (Index i = 0; i < own;) {
      const double before = x[i][0];
      const bool stays = before >= low && before < high;
      const auto is_inside = [](double at) { return at >= 0 && at < side; };
      if (stays && is_inside(x[i][1]) && is_inside(x[i][2])) {
        ++i;
        continue;
      }
      for (double& at : x[i]) {
        if (at < 0) at += side;
        if (at >= side) at -= side;
      }
      if (stays || is_alone) {
        ++i;
        continue;
      }
      double*& end = ends[before < low ? 0 : 1];
      put(end, x[i]), put(end, p_.v[i]), put(end, p_.id[i]);
      --own;
      x[i] = x[own], p_.v[i] = p_.v[own], p_.id[i] = p_.id[own];
    }
    const std::array<Index, 2> sizes = swap_buffers(ends);
    for (int way = 0; way < 2; ++way) {
      const double* next = in_[way].data();
      for (const Index last = own + sizes[way] / 7; own < last; ++own) {
        take(next, x[own]), take(next, p_.v[own]), take(next, p_.id[own]);
      }
    }
    p_.own = own;
    p_.ghosts = 0;
  }

  void find_ghosts() {
    Index total = p_.own;
    for (int axis = 0; axis < 3; ++axis) {
      list_near_faces(axis, total);
      if (axis == 0) total = send_ghosts(total);
      for (int way = 0; axis > 0 && way < 2; ++way) {
        Swap& swap = swaps_[2 * axis + way];
        swap.first = total;
        for (Index i = 0; i < swap.count; ++i, ++total) {
          p_.x[total] = swap.image_of(p_.x[swap.rows[i]]);
          p_.id[total] = p_.id[swap.rows[i]];
        }
      }
    }
    p_.ghosts = total - p_.own;
  }

  /// Shifts as it packs, receives in place, and copies a rank's own images directly.
  void update_ghosts() {
    std::array<MPI_Request, 4> requests{};
    for (int way = 0; way < 2; ++way) {
      MPI_Irecv(&p_.x[swaps_[way].first], static_cast<int>(3 * swaps_[way].arriving), MPI_DOUBLE,
                slab_.peers[1 - way], way, MPI_COMM_WORLD, &requests[way]);
    }
    for (int way = 0; way < 2; ++way) {
      swaps_[way].pack(p_.x.data(), out_[way].data());
      MPI_Isend(out_[way].data(), static_cast<int>(3 * swaps_[way].count), MPI_DOUBLE,
                slab_.peers[way], way, MPI_COMM_WORLD, &requests[2 + way]);
    }
    MPI_Waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    for (int i = 2; i < 6; ++i) swaps_[i].pack(p_.x.data(), p_.x[swaps_[i].first].data());
  }

 private:
  /// The rows that go through one face.
  struct Swap {
    Triple image_of(const Triple& x) const {
      return {x[0] + shift[0], x[1] + shift[1], x[2] + shift[2]};
    }
    void pack(const Triple* x, double* to) const {
      const Triple by = shift;
      for (const int *row = rows.data(), *end = row + count; row != end; ++row) {
        const Triple& from = x[*row];
        put(to, Triple{from[0] + by[0], from[1] + by[1], from[2] + by[2]});
      }
    }

    std::vector<int> rows;
    Index count = 0;
    Triple shift{};
    Index first = 0;     ///< Where the ghosts that went the same way arrive,
    Index arriving = 0;  ///< and how many they are.
  };

  template <class T>
  static void put(double*& to, const T& value) {
    std::memcpy(to, &value, sizeof value);
    to += sizeof value / sizeof(double);
  }
  template <class T>
  static void take(const double*& from, T& value) {
    std::memcpy(&value, from, sizeof value);
    from += sizeof value / sizeof(double);
  }

  /// One pass serves both faces, and has no branch to mispredict.
  void list_near_faces(int axis, Index total) {
    const double low = axis == 0 ? slab_.low : 0;
    const double high = axis == 0 ? slab_.high : side;
    Swap& down = swaps_[2 * axis];
    Swap& up = swaps_[2 * axis + 1];
    int* below = down.rows.data();
    int* above = up.rows.data();
    const Triple* const x = p_.x.data();
    for (int i = 0; i < total; ++i) {
      *below = *above = i;
      below += static_cast<int>(x[i][axis] < low + cutoff);
      above += static_cast<int>(x[i][axis] >= high - cutoff);
    }
    down.count = below - down.rows.data();
    up.count = above - up.rows.data();
    down.shift[axis] = low == 0 ? side : 0;
    up.shift[axis] = high == side ? -side : 0;
  }

  Index send_ghosts(Index total) {
    std::array<double*, 2> ends{out_[0].data(), out_[1].data()};
    for (int way = 0; way < 2; ++way) {
      const Swap& swap = swaps_[way];
      for (Index i = 0; i < swap.count; ++i) {
        put(ends[way], swap.image_of(p_.x[swap.rows[i]])), put(ends[way], p_.id[swap.rows[i]]);
      }
    }
    const std::array<Index, 2> sizes = swap_buffers(ends);
    for (int way = 0; way < 2; ++way) {
      const double* next = in_[way].data();
      swaps_[way].first = total;
      swaps_[way].arriving = sizes[way] / 4;
      for (const Index last = total + sizes[way] / 4; total < last; ++total) {
        take(next, p_.x[total]), take(next, p_.id[total]);
      }
    }
    return total;
  }

  /// The buffers are long enough for anything, so no counts go ahead of the data.
  std::array<Index, 2> swap_buffers(const std::array<double*, 2>& ends) {
    std::array<MPI_Request, 4> requests{};
    std::array<MPI_Status, 4> statuses{};
    for (int way = 0; way < 2; ++way) {
      MPI_Irecv(in_[way].data(), static_cast<int>(in_[way].size()), MPI_DOUBLE,
                slab_.peers[1 - way], way, MPI_COMM_WORLD, &requests[way]);
      MPI_Isend(out_[way].data(), static_cast<int>(ends[way] - out_[way].data()), MPI_DOUBLE,
                slab_.peers[way], way, MPI_COMM_WORLD, &requests[2 + way]);
    }
    MPI_Waitall(4, requests.data(), statuses.data());
    std::array<int, 2> sizes{};
    for (int way = 0; way < 2; ++way) MPI_Get_count(&statuses[way], MPI_DOUBLE, &sizes[way]);
    return {sizes[0], sizes[1]};
  }

  const Slab& slab_;
  Particles& p_;
  std::array<std::vector<double>, 2> out_;
  std::array<std::vector<double>, 2> in_;
  std::array<Swap, 6> swaps_;
};

struct Simulation {
  Simulation(Group world, Index count)
      : group(std::move(world)), slab(group), start(slab, count), p(start), by_hand(slab, p) {}

  void rehome() {
    slab.domain.wrap(p.own_x());
    const Route route = Route::to_owners(group, slab.domain, p.own_x());
    migrate(group, route, {p.x, p.v, p.id});
    p.own = route.rows_out();
    p.ghosts = 0;
  }

  Route find_ghosts() {
    Route route = Route::to_ghosts(group, slab.domain, p.own_x(), cutoff);
    fill_ghosts(group, route, p.x, p.id);
    p.ghosts = route.rows_out();
    return route;
  }

  Group group;
  Slab slab;
  Particles start;
  Particles p;
  ByHand by_hand;
};

Workload workload_of(const std::shared_ptr<Simulation>& s) {
  Workload workload;
  workload.output_bytes = s->p.own * Index{sizeof(Triple)};
  workload.reset = [s] { s->p = s->start; };
  workload.digest = [s] { return s->p.digest(); };
  return workload;
}

}  // namespace

Workload reneighbouring(const Group& group, Index count) {
  const auto s = std::make_shared<Simulation>(group, count);
  Workload workload = workload_of(s);
  const auto drift = [s] { s->p.drift(); };
  workload.riffle = {"riffle", [s] { s->rehome(), s->find_ghosts(); }, drift};
  workload.baselines = {
      {"axis by axis", [s] { s->by_hand.rehome(), s->by_hand.find_ghosts(); }, drift}};
  return workload;
}

Workload idle_rehoming(const Group& group, Index count) {
  const auto s = std::make_shared<Simulation>(group, count);
  Workload workload = workload_of(s);
  workload.riffle = {"riffle", [s] { s->rehome(); }};
  workload.baselines = {{"one pass", [s] { s->by_hand.rehome(); }}};
  return workload;
}

Workload ghost_update(const Caller& caller, Index count) {
  const auto s = std::make_shared<Simulation>(caller.group, count);
  const Route route = s->find_ghosts();
  s->by_hand.find_ghosts();
  // The two put the ghosts in different orders, so only positions can be compared.
  std::fill(s->start.id.begin(), s->start.id.end(), 0);
  s->start.ghosts = route.rows_out();
  Workload workload = workload_of(s);
  workload.output_bytes = route.rows_out() * Index{sizeof(Triple)};
  workload.riffle = caller.of([=](const Group& g) { return fill_ghosts(g, route, s->p.x); });
  workload.baselines = {{"shift and pack", [s] { s->by_hand.update_ghosts(); }}};
  return workload;
}

}  // namespace riffle::bench
