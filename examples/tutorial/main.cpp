// The program of docs/tutorial.md.
#include <cstdio>

#include <riffle/riffle.hpp>

using riffle::Index;

int tutorial(const riffle::Group& world) {
  const int me = world.rank();
  const int ranks = world.size();

  const Index length = 10;
  const auto seq = riffle::Sharding::zigzag(length, ranks);
  const Kokkos::View<int*> tokens("tokens", length);
  const Kokkos::View<int*> mine("mine", seq.local_size(me));
  Kokkos::parallel_for(length, KOKKOS_LAMBDA(int i) { tokens(i) = 100 + i; });
  riffle::shard(seq, me, tokens, mine);

  const Kokkos::View<float* [2]> logits("logits", mine.size());
  const Kokkos::View<float* [2]> all_logits("all logits", length);
  Kokkos::parallel_for(
      mine.size(), KOKKOS_LAMBDA(int i) { logits(i, 1) = static_cast<float>(mine(i)); });
  riffle::unshard(world, seq, logits, all_logits);

  const Kokkos::View<int*> owner("owner", mine.size());
  Kokkos::parallel_for(mine.size(), KOKKOS_LAMBDA(int i) { owner(i) = mine(i) % ranks; });
  const auto route = riffle::Route::by_destination(world, owner);
  const Kokkos::View<int*> new_tokens("new tokens", route.rows_out());
  const Kokkos::View<float* [2]> new_logits("new logits", route.rows_out());
  auto task = riffle::exchange(world.async(), route, {mine, logits}, {new_tokens, new_logits});
  // Other work can go here.
  task.wait();

  int wrong = 0;
  Kokkos::parallel_reduce(
      length,
      KOKKOS_LAMBDA(int i, int& sum) {
        sum += static_cast<int>(all_logits(i, 1)) != tokens(i) ? 1 : 0;
        if (i >= new_tokens.extent_int(0)) return;
        sum += new_tokens(i) % ranks != me || static_cast<int>(new_logits(i, 1)) != new_tokens(i)
                   ? 1
                   : 0;
      },
      wrong);
  std::printf("rank %d held %zu tokens and now has %zu; %d are wrong\n", me, mine.size(),
              new_tokens.size(), wrong);
  return wrong;
}

int main(int argc, char** argv) { return riffle::launch(argc, argv, tutorial); }
