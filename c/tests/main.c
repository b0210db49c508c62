/* Each of C's calls beside a plain loop, and what they refuse. */
#include <riffle/riffle.h>
#include <stdio.h>
#include <string.h>

#include "memory.h"

enum { room = 64, untouched = -1 };

static riffle_group* world;
static int me;
static int ranks;
static int above;
static int below;
static int failures;

static void expect(int holds, const char* what, int line) {
  if (holds) return;
  printf("rank %d, line %d: %s. The last error: %s\n", me, line, what, riffle_last_error());
  ++failures;
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == RIFFLE_SUCCESS)
#define FAILS(status, call, part) \
  EXPECT((call) == (status) && strstr(riffle_last_error(), part) != NULL)
#define REFUSED(call, part) FAILS(RIFFLE_INVALID_ARGUMENT, call, part)
/* Its first `count` numbers are `expression` of i. */
#define HOLDS(array, count, expression)                      \
  do {                                                       \
    double values[room];                                     \
    int wrong = 0;                                           \
    test_read(values, (array).data, sizeof values);          \
    for (int i = 0; i < (count); ++i) {                      \
      wrong += values[i] != (expression);                    \
    }                                                        \
    expect(wrong == 0, #array " is " #expression, __LINE__); \
  } while (0)

static riffle_array array_of(const double* values, int64_t length) {
  const riffle_array array = {.data = test_copy_of(values, room * sizeof(double)),
                              .type = RIFFLE_FLOAT64,
                              .rank = 1,
                              .extents = {length},
                              .memory = RIFFLE_ANY_MEMORY};
  return array;
}

/* Entry i is `first + step * i`. */
static riffle_array counting(int64_t length, double first, double step) {
  double values[room];
  for (int i = 0; i < room; ++i) values[i] = first + step * i;
  return array_of(values, length);
}

static riffle_array mine(int64_t length) { return counting(length, 100 * me, 1); }
static riffle_array blank(int64_t length) { return counting(length, untouched, 0); }
static int value_of(int rank, int i) { return 100 * rank + i; }
static int sum_below(int rank, int i) { return 100 * rank * (rank - 1) / 2 + rank * i; }

static void test_collectives(void) {
  riffle_array in = mine(2);
  riffle_array out = blank(2 * ranks);
  riffle_array other = blank(2 * ranks);
  riffle_task* task = NULL;
  OK(riffle_all_gather(world, RIFFLE_LIST(in, mine(2)), RIFFLE_LIST(out, other), 0, &task));
  OK(riffle_task_wait(&task));
  EXPECT(task == NULL);
  HOLDS(out, room, i < 2 * ranks ? value_of(i / 2, i % 2) : untouched);
  HOLDS(other, 2 * ranks, value_of(i / 2, i % 2));

  out = blank(2 * ranks);
  OK(riffle_gather(world, &in, me == 0 ? &out : NULL, 0, 0, NULL));
  HOLDS(out, 2 * ranks, me == 0 ? value_of(i / 2, i % 2) : untouched);
  other = blank(2);
  OK(riffle_scatter(world, me == 0 ? &out : NULL, &other, 0, -1, NULL));
  HOLDS(other, 2, value_of(me, i));
  OK(riffle_broadcast(world, &other, ranks - 1, NULL));
  HOLDS(other, 2, value_of(ranks - 1, i));
  in = mine(2 * ranks);
  OK(riffle_all_to_all(world, &in, &out, 0, 0, NULL));
  HOLDS(out, 2 * ranks, value_of(i / 2, 2 * me + i % 2));

  OK(riffle_barrier(world, &task));
  for (int is_done = 0; !is_done && failures == 0;) OK(riffle_task_test(&task, &is_done));
  int32_t counts[4];
  OK(riffle_all_gather_int32(world, me + 7, counts));
  EXPECT(counts[ranks - 1] == ranks + 6);
  const riffle_array list = {.data = counts, .type = RIFFLE_INT32, .rank = 1, .extents = {ranks}};
  OK(riffle_all_to_all_int32(world, &list, counts));
  EXPECT(counts[0] == me + 7);
}

static void test_reductions_and_messages(void) {
  const riffle_array in = mine(ranks);
  riffle_array out = blank(ranks);
  OK(riffle_all_reduce(world, &in, &out, RIFFLE_SUM, NULL));
  HOLDS(out, ranks, sum_below(ranks, i));
  OK(riffle_reduce(world, &in, &out, 0, RIFFLE_MAX, NULL));
  HOLDS(out, ranks, me == 0 ? value_of(ranks - 1, i) : sum_below(ranks, i));
  OK(riffle_inclusive_scan(world, &in, &out, RIFFLE_SUM, NULL));
  HOLDS(out, ranks, sum_below(me + 1, i));
  OK(riffle_exclusive_scan(world, &in, &out, RIFFLE_SUM, NULL));
  HOLDS(out, ranks, sum_below(me, i));
  OK(riffle_shift(world, &in, &out, 1, NULL));
  HOLDS(out, ranks, value_of(below, i));
  OK(riffle_send_recv(world, &in, below, &out, above, NULL));
  HOLDS(out, ranks, value_of(above, i));

  out = blank(1);
  OK(riffle_reduce_scatter(world, &in, &out, 0, RIFFLE_SUM, NULL));
  HOLDS(out, 1, sum_below(ranks, me));
  riffle_array last = in;
  last.part = RIFFLE_PARTIAL;
  last.first = ranks - 1;
  last.count = 1;
  OK(riffle_send(world, &last, me + 1 < ranks ? me + 1 : MPI_PROC_NULL, NULL));
  OK(riffle_recv(world, &out, me > 0 ? me - 1 : MPI_PROC_NULL, NULL));
  HOLDS(out, 1, me > 0 ? value_of(me - 1, ranks - 1) : sum_below(ranks, 0));
}

static void test_shardings(void) {
  const int length = 2 * ranks;
  riffle_sharding* zigzag = NULL;
  riffle_sharding* blocks = NULL;
  OK(riffle_sharding_zigzag(length, ranks, RIFFLE_SPREAD, &zigzag));
  OK(riffle_sharding_blocks(length, ranks, &blocks));
  int64_t held[2];
  int64_t count = 1;
  REFUSED(riffle_sharding_indices(zigzag, me, held, &count), "there are 2 values, and room for 1");
  OK(riffle_sharding_indices(zigzag, me, held, &count));
  EXPECT(count == 2 && held[0] == me && held[1] == length - 1 - me);

  const riffle_array whole = counting(length, 0, 1);
  const riffle_array part = blank(2);
  riffle_array out = blank(length);
  OK(riffle_shard(NULL, zigzag, me, &whole, &part, 0));
  HOLDS(part, 2, held[i]);
  OK(riffle_unshard(world, zigzag, &part, &out, 0, NULL));
  HOLDS(out, length, i);
  out = blank(length);
  OK(riffle_gather_sharded(world, zigzag, &part, &out, 0, 0, NULL));
  HOLDS(out, length, me == 0 ? i : untouched);
  out = blank(2);
  OK(riffle_reshard(world, zigzag, blocks, &part, &out, 0, NULL));
  HOLDS(out, 2, 2 * me + i);
  OK(riffle_scatter_sharded(world, zigzag, &whole, &out, 0, 0, NULL));
  HOLDS(out, 2, held[i]);
  OK(riffle_reduce_scatter_sharded(world, zigzag, &whole, &out, 0, RIFFLE_SUM, NULL));
  HOLDS(out, 2, ranks * held[i]);
  OK(riffle_fill_indices(NULL, blocks, me, &out));
  HOLDS(out, 2, 2 * me + i);

  riffle_array rows = mine(length);
  riffle_array columns = blank(2);
  rows.rank = columns.rank = 2;
  rows.extents[1] = 2;
  columns.extents[1] = length;
  OK(riffle_all_to_all_sharded(world, zigzag, blocks, &rows, &columns, 0, 1, NULL));
  HOLDS(columns, 2 * length, value_of(i % length / 2, 2 * (int)held[i / length] + i % 2));
  OK(riffle_sharding_free(&zigzag));
  OK(riffle_sharding_free(&blocks));
}

static void test_grids(void) {
  riffle_grid* open = NULL;
  riffle_grid* ring = NULL;
  riffle_grid* grid = NULL;
  OK(riffle_grid_gathered(world, RIFFLE_INTEGERS(2 * ranks), RIFFLE_INTEGERS(2 * me),
                          RIFFLE_INTEGERS(2 * me + 2), &open));
  OK(riffle_grid_periodic(open, RIFFLE_INTEGERS(1), &ring));
  OK(riffle_grid_with_halo(ring, RIFFLE_INTEGERS(1), RIFFLE_INTEGERS(1), &grid));
  OK(riffle_grid_free(&ring));
  int64_t box[2];
  OK(riffle_grid_interior(grid, me, box, NULL));
  EXPECT(box[0] == 1 && box[1] == 3);

  /* Every other number of the memory belongs to the field. */
  riffle_array field = mine(4);
  field.strides[0] = 2 * sizeof(double);
  riffle_prepared* step = NULL;
  OK(riffle_record(world));
  OK(riffle_fill_halo(world, 1, &grid, &field, RIFFLE_BOX, NULL));
  OK(riffle_prepare(world, &step));
  HOLDS(field, 8, value_of(me, i));
  OK(riffle_prepared_run(step));
  HOLDS(field, 8, i == 0 ? value_of(below, 4) : i == 6 ? value_of(above, 2) : value_of(me, i));
  OK(riffle_prepared_free(&step));
  OK(riffle_fold_halo(world, 1, &grid, &field, RIFFLE_ADD, RIFFLE_STAR, NULL));

  const riffle_array whole = blank(2 * ranks);
  const riffle_array part = blank(2);
  OK(riffle_gather_grid(world, 1, &grid, &field, &whole, 0, NULL));
  HOLDS(whole, 2 * ranks, me == 0 ? 2 * value_of(i / 2, 2 + 2 * (i % 2)) : untouched);
  OK(riffle_scatter_grid(world, 1, &open, &whole, &part, 0, NULL));
  HOLDS(part, 2, 2 * value_of(me, 2 + 2 * i));
  field = blank(4);
  OK(riffle_reshard_grid(world, 1, &open, 1, &grid, &part, &field, NULL));
  HOLDS(field, 4, i == 0 || i == 3 ? untouched : 2 * value_of(me, 2 * i));
  OK(riffle_grid_free(&open));
  OK(riffle_grid_free(&grid));
}

static void test_routes(void) {
  riffle_route* route = NULL;
  OK(riffle_route_by_pairs(world, 3, RIFFLE_INTEGERS(2, 2), RIFFLE_INTEGERS(above, above), NULL,
                           &route));
  const riffle_array rows = mine(3);
  const riffle_array copies = blank(2);
  OK(riffle_exchange(world, route, &rows, &copies, 0, NULL));
  HOLDS(copies, 2, value_of(below, 2));
  OK(riffle_exchange_back(world, route, &copies, &rows, RIFFLE_ADD, 0, NULL));
  HOLDS(rows, 3, (i == 2 ? 3 : 1) * value_of(me, i));
  OK(riffle_route_free(&route));

  riffle_sharding* buckets = NULL;
  int64_t offsets[2];
  OK(riffle_sharding_blocks(ranks, ranks, &buckets));
  OK(riffle_route_by_buckets(world, buckets, RIFFLE_INTEGERS(-1, above, -1), 2, -1, &route));
  OK(riffle_route_bucket_offsets(route, offsets, NULL));
  EXPECT(offsets[1] == 2);
  OK(riffle_exchange(world, route, &rows, &copies, 0, NULL));
  HOLDS(copies, 2, i == 0 ? value_of(below, 1) : 0);
  const riffle_array weights = counting(3, 3, 1);
  const riffle_array sums = mine(3);
  OK(riffle_exchange_back_weighted(world, route, &copies, &sums, &weights, 0, NULL));
  HOLDS(sums, 3, (i == 1 ? 5 : 1) * value_of(me, i));
  OK(riffle_route_free(&route));
  OK(riffle_sharding_free(&buckets));

  riffle_domain* open = NULL;
  riffle_domain* domain = NULL;
  OK(riffle_domain_blocks(RIFFLE_REALS(0), RIFFLE_REALS(ranks), RIFFLE_INTEGERS(ranks), &open));
  OK(riffle_domain_periodic(open, RIFFLE_INTEGERS(1), &domain));
  riffle_array x = counting(1, me + 1.25, 0);
  riffle_array id = mine(2);
  int any = 0;
  OK(riffle_any_outside(world, domain, &x, 0, &any));
  EXPECT(any);
  OK(riffle_domain_wrap(NULL, domain, &x));
  OK(riffle_route_to_owners(world, domain, &x, &route));
  OK(riffle_migrate(world, route, RIFFLE_LIST(x, id), 0, NULL));
  OK(riffle_route_free(&route));
  OK(riffle_route_to_ghosts(world, domain, &x, 0.5, &route));
  REFUSED(riffle_fill_ghosts(world, route, &x, &id, 0, NULL), "but needs 2");
  x.extents[0] = 2;
  OK(riffle_fill_ghosts(world, route, &x, &id, 0, NULL));
  HOLDS(x, 2, me + i + 0.25);
  HOLDS(id, 2, value_of(i == 0 ? below : me, 0));
  OK(riffle_fold_ghosts(world, route, &id, RIFFLE_ADD, 0, NULL));
  HOLDS(id, 1, 2 * value_of(below, 0));

  riffle_domain* longer = NULL;
  riffle_route* later = NULL;
  OK(riffle_domain_stretched(domain, RIFFLE_REALS(0), RIFFLE_REALS(ranks + 0.5), &longer));
  OK(riffle_route_in_domain(route, longer, &later));
  OK(riffle_fill_ghosts(world, later, &x, NULL, 0, NULL));
  HOLDS(x, 2, me + i + 0.25 + (i == 1 && me == ranks - 1 ? 0.5 : 0));
  OK(riffle_domain_free(&longer));
  REFUSED(riffle_domain_tilted(domain, RIFFLE_REALS(1), &longer), "only a domain of 2 or 3 axes");
  riffle_route* copy = later;
  OK(riffle_route_free(&later));
  OK(riffle_route_in_domain(route, domain, &later));
  REFUSED(riffle_fill_ghosts(world, copy, &x, NULL, 0, NULL), "a copy of one that has been freed");
  REFUSED(riffle_route_free(&copy), "a copy of one that has been freed");
  OK(riffle_route_free(&later));
  OK(riffle_route_free(&route));
  OK(riffle_domain_free(&open));
  OK(riffle_domain_free(&domain));
}

static void test_tilted_cell(void) {
  riffle_domain* domains[3] = {NULL, NULL, NULL};
  OK(riffle_domain_blocks(RIFFLE_REALS(0, 0), RIFFLE_REALS(4, 2), RIFFLE_INTEGERS(1, 1),
                          &domains[0]));
  OK(riffle_domain_periodic(domains[0], RIFFLE_INTEGERS(1, 1), &domains[1]));
  OK(riffle_domain_tilted(domains[1], RIFFLE_REALS(1), &domains[2]));
  double tilt[3] = {0};
  int64_t count = 3;
  OK(riffle_domain_tilt(domains[2], tilt, &count));
  EXPECT(count == 1 && tilt[0] == 1);
  double point[2] = {1, 3};
  int32_t image[2] = {5, 5};
  const riffle_array x = {.data = point, .type = RIFFLE_FLOAT64, .rank = 2, .extents = {1, 2}};
  const riffle_array images = {.data = image, .type = RIFFLE_INT32, .rank = 2, .extents = {1, 2}};
  OK(riffle_domain_wrap_with_images(NULL, domains[2], &x, &images));
  EXPECT(point[0] == 4 && point[1] == 1 && image[0] == 4 && image[1] == 6);
  for (int i = 0; i < 3; ++i) OK(riffle_domain_free(&domains[i]));
}

static void test_refusals(void) {
  riffle_group* gone = NULL;
  int number = 0;
  OK(riffle_group_checked(world, &gone));
  const riffle_array good = mine(2);
  if (ranks > 1) FAILS(RIFFLE_MISMATCH, riffle_broadcast(gone, &good, me, NULL), "the root");
  OK(riffle_record(gone));
  REFUSED(riffle_group_free(&gone), "the group is still recording");
  REFUSED(riffle_group_free(&world), "the world belongs to riffle_launch");
  OK(riffle_group_free(&gone));
  REFUSED(riffle_barrier(gone, NULL), "riffle_barrier: the group is null");
  REFUSED(riffle_group_rank(gone, &number), "the group is null");
  REFUSED(riffle_group_rank(world, NULL), "the pointer for its result is null");
  REFUSED(riffle_unshard(world, NULL, &good, &good, 0, NULL), "the sharding is null");
  REFUSED(riffle_migrate(world, NULL, &good, 0, NULL), "the route is null");
  REFUSED(riffle_fill_halo(world, 0, NULL, &good, RIFFLE_BOX, NULL), "there is no grid");
  REFUSED(riffle_prepared_run(NULL), "the prepared call is null");
  REFUSED(riffle_all_reduce(world, &good, NULL, RIFFLE_SUM, NULL), "the output is missing");
  REFUSED(riffle_all_reduce(world, &good, &good, 256, NULL), "256 is not a value for op");
  riffle_prepared* step = NULL;
  REFUSED(riffle_prepare(world, &step), "the group is not recording");
  OK(riffle_record(world));
  OK(riffle_broadcast(world, &good, ranks, NULL));
  REFUSED(riffle_prepare(world, &step), "is not one of the");
  EXPECT(step == NULL);
  OK(riffle_group_split(world, -1, 0, &gone));
  EXPECT(gone == NULL);

#define REFUSED_WITH(change, part)                                     \
  do {                                                                 \
    riffle_array bad = good;                                           \
    change;                                                            \
    REFUSED(riffle_broadcast(world, RIFFLE_LIST(bad), 0, NULL), part); \
  } while (0)
  REFUSED_WITH(bad.data = NULL, "output 0 has elements, but its data is null");
  REFUSED_WITH(bad.type = 99, "which is no riffle_type");
  REFUSED_WITH(bad.type = RIFFLE_BYTES, "cannot have elements of 0 bytes");
  REFUSED_WITH(bad.type = RIFFLE_ARRAYS, "is a list, where one array is needed");
  REFUSED_WITH(bad.element_bytes = 4, "cannot have elements of 4 bytes");
  REFUSED_WITH(bad.rank = 9, "has 9 axes");
  REFUSED_WITH(bad.rank = -1, "has -1 axes");
  REFUSED_WITH(bad.extents[0] = -2, "negative or unknown extent on axis 0");
  REFUSED_WITH(bad.extents[0] = INT64_MAX, "overflows");
  REFUSED_WITH(bad.strides[0] = -8, "negative stride on axis 0");
  REFUSED_WITH(bad.strides[0] = 12, "no multiple");
  REFUSED_WITH(bad.memory = 7, "7 is not a value for memory");
  REFUSED_WITH(bad.layout = -1, "-1 is not a value for layout");
  REFUSED_WITH(bad.part = 3, "unknown part");
  REFUSED_WITH(bad.rank = 0, "an extent or a stride on axis 0, but its rank is 0");
  REFUSED_WITH(bad.count = 1, "a first or a count, but its part is RIFFLE_WHOLE");
  REFUSED_WITH((bad.rank = 2, bad.extents[1] = 2, bad.strides[0] = 16), "no stride on axis 1");
  OK(riffle_barrier(world, NULL));
}

/* The last rank passes something that the binding refuses, and C++ never sees. */
static void test_refusals_reach_all_ranks(void) {
  const int is_wrong = me == ranks - 1;
  const riffle_array* const integer = is_wrong ? RIFFLE_REALS(0) : RIFFLE_INTEGERS(0);
  const riffle_array* const stay = is_wrong ? integer : RIFFLE_INTEGERS(me);
  const riffle_array* const real = is_wrong ? RIFFLE_INTEGERS(0) : RIFFLE_REALS(me);
  riffle_route* route = NULL;
  riffle_grid* grid = NULL;
  riffle_domain* domain = NULL;
  REFUSED(riffle_route_by_destination(world, integer, NULL, &route), "ranks must be integers");
  REFUSED(riffle_route_by_destination(world, stay, RIFFLE_INTEGERS(above, below), &route),
          "ranks must be integers");
  REFUSED(riffle_route_by_ids(world, RIFFLE_INTEGERS(me), integer, &route), "needed_ids must be");
  REFUSED(riffle_grid_gathered(world, RIFFLE_INTEGERS(1), integer, integer, &grid),
          "my_begin must");
  REFUSED(riffle_domain_gathered(world, real, RIFFLE_REALS(me + 1), &domain),
          "my_low must be real");

  riffle_group* checked = NULL;
  riffle_task* task = NULL;
  riffle_array x = mine(2);
  if (is_wrong) x.type = 99;
  OK(riffle_group_checked(world, &checked));
  REFUSED(riffle_broadcast(checked, &x, 0, NULL), "which is no riffle_type");
  REFUSED(riffle_broadcast(checked, &x, 0, &task), "which is no riffle_type");
  if (ranks > 1 && me == 0) REFUSED(riffle_recv(checked, &x, ranks - 1, NULL), "has invalid ones");
  if (ranks > 1 && is_wrong) REFUSED(riffle_send(checked, &x, 0, NULL), "which is no riffle_type");
  OK(riffle_barrier(checked, NULL));
  OK(riffle_group_free(&checked));

  riffle_prepared* step = NULL;
  OK(riffle_record(world));
  EXPECT((riffle_broadcast(world, &x, 0, NULL) == RIFFLE_INVALID_ARGUMENT) == is_wrong);
  REFUSED(riffle_prepare(world, &step), "which is no riffle_type");
  OK(riffle_record(world));
  OK(riffle_barrier(world, NULL));
  OK(riffle_prepare(world, &step));
  OK(riffle_prepared_free(&step));
}

static void test_boxes(void) {
  const riffle_box_copy mirror = {.rank = above,
                                  .dimensions = 1,
                                  .source_begin = {1},
                                  .source_end = {4},
                                  .target_end = {3},
                                  .reversed = {1},
                                  .negated = 1};
  const riffle_array x = mine(4);
  const riffle_array y = blank(4);
  riffle_box_route* route = NULL;
  OK(riffle_box_route_by_request(world, 1, &mirror, &route));
  OK(riffle_copy_boxes(world, route, &x, &y, RIFFLE_REPLACE, NULL));
  HOLDS(y, 4, i < 3 ? -value_of(above, 3 - i) : untouched);
  OK(riffle_copy_boxes_back(world, route, &y, &x, RIFFLE_ADD, NULL));
  HOLDS(x, 4, value_of(me, i) * (i > 0 ? 2 : 1));
  OK(riffle_box_route_free(&route));
  REFUSED(riffle_box_route_by_request(world, 1, &(riffle_box_copy){.rank = 0}, &route),
          "copy 0: its boxes");

  double sums[2] = {0};
  OK(riffle_exact_sum(world, RIFFLE_LIST(mine(1), counting(3, 0x1p60, -0x1p60)), sums));
  EXPECT(sums[0] == sum_below(ranks, 0) && sums[1] == 0);

  riffle_grid* grids[4] = {NULL};
  riffle_array field = mine(9);
  field.rank = 2;
  field.extents[0] = field.extents[1] = 3;
  OK(riffle_grid_blocks(RIFFLE_INTEGERS(ranks, 1), RIFFLE_INTEGERS(ranks, 1), &grids[0]));
  OK(riffle_grid_with_halo(grids[0], RIFFLE_INTEGERS(1, 1), RIFFLE_INTEGERS(1, 1), &grids[1]));
  OK(riffle_grid_with_depths(grids[1], RIFFLE_INTEGERS(1, 1), RIFFLE_INTEGERS(0, 1), &grids[2]));
  OK(riffle_grid_along_after(grids[2], 0, RIFFLE_INTEGERS(1), &grids[3]));
  OK(riffle_fill_halo(world, 1, &grids[3], &field, RIFFLE_BOX, NULL));
  HOLDS(field, 9, i < 3 && me > 0 ? value_of(below, i + 3) : value_of(me, i));
  for (int i = 0; i < 4; ++i) OK(riffle_grid_free(&grids[i]));
}

static int forget_to_prepare(riffle_group* group, void* context) {
  (void)context;
  return riffle_record(group) != RIFFLE_SUCCESS || riffle_barrier(group, NULL) != RIFFLE_SUCCESS;
}

static int test_all(riffle_group* group, void* on_device) {
  int device = -1;
  world = group;
  OK(riffle_group_rank(world, &me));
  OK(riffle_group_size(world, &ranks));
  OK(riffle_group_device(world, &device));
  if (ranks > 4) riffle_abort("these tests are for 1 to 4 ranks");
  if (on_device != NULL) test_use_device(device);
  above = (me + 1) % ranks;
  below = (me + ranks - 1) % ranks;
  test_collectives();
  test_reductions_and_messages();
  test_shardings();
  test_grids();
  test_routes();
  test_tilted_cell();
  test_boxes();
  test_refusals();
  test_refusals_reach_all_ranks();
  return failures > 0;
}

int main(int argc, char** argv) {
  const riffle_options options = {.timeout = 60, .host_only = argc < 2};
  int code = 1;
  if (argc > 1 && strcmp(argv[1], "--forget-to-prepare") == 0) {
    return riffle_launch(argc, argv, forget_to_prepare, NULL, &(riffle_options){.host_only = 1},
                         &code);
  }
  riffle_group* early = NULL;
  REFUSED(riffle_group_create(MPI_COMM_WORLD, NULL, &early), "MPI is not running");
  OK(riffle_launch(argc, argv, test_all, argc > 1 ? argv[1] : NULL, &options, &code));
  return code != 0 || failures > 0;
}
