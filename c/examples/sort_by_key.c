/* Each rank makes some records, and each record goes to the rank that its key names.

       mpiexec -n 4 sort_by_key
*/
#include <riffle/riffle.h>
#include <stdio.h>
#include <stdlib.h>

enum { records = 1000 };

static void check(riffle_status status) {
  if (status != RIFFLE_SUCCESS) riffle_abort(riffle_last_error());
}

static riffle_array integers(const int32_t* data, int64_t count) {
  return (riffle_array){.data = data, .type = RIFFLE_INT32, .rank = 1, .extents = {count}};
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  riffle_group* world = NULL;
  int me = 0;
  int ranks = 0;
  check(riffle_group_create(MPI_COMM_WORLD, NULL, &world));
  check(riffle_group_rank(world, &me));
  check(riffle_group_size(world, &ranks));

  int32_t keys[records];
  int32_t owners[records];
  for (int i = 0; i < records; ++i) {
    keys[i] = (me * records + i) % 997 * 31;
    owners[i] = keys[i] % ranks;
  }

  riffle_route* route = NULL;
  int64_t count = 0;
  const riffle_array destinations = integers(owners, records);
  check(riffle_route_by_destination(world, &destinations, NULL, &route));
  check(riffle_route_rows_out(route, &count));
  int32_t* const mine = calloc((size_t)count + 1, sizeof *mine);
  const riffle_array in = integers(keys, records);
  const riffle_array out = integers(mine, count);
  check(riffle_exchange(world, route, &in, &out, 0, NULL));

  int wrong = 0;
  for (int64_t i = 0; i < count; ++i) wrong += mine[i] % ranks != me;
  printf("Rank %d has %lld records, and %d of them are another's\n", me, (long long)count, wrong);
  free(mine);
  check(riffle_route_free(&route));
  check(riffle_group_free(&world));
  MPI_Finalize();
  return wrong > 0 || count == 0;
}
