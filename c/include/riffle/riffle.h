/* Riffle for C99. Each function is the C++ one of the same name, which the reference describes. */
#ifndef RIFFLE_RIFFLE_H
#define RIFFLE_RIFFLE_H

#include <mpi.h>
#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using,modernize-redundant-void-arg,performance-enum-size,readability-identifier-naming)
 */

/* Errors */

/* Each but the first is the exception of that name. */
typedef enum riffle_status {
  RIFFLE_SUCCESS,
  RIFFLE_INVALID_ARGUMENT,
  RIFFLE_UNSUPPORTED,
  RIFFLE_MISMATCH,
  RIFFLE_TIMEOUT,
  RIFFLE_TRANSPORT_ERROR
} riffle_status;

/* The message of this thread's last error. It lasts until the next. */
const char* riffle_last_error(void);
/* Prints the message with this rank's number, and ends all ranks. */
void riffle_abort(const char* message);
/* For a binding to a language that counts from 1 and has its rows last. While it is set to 1, so do
   this thread's axes, indices and messages. A box's end is then its last cell. */
riffle_status riffle_count_from(int first);

/* Arrays */

#define RIFFLE_MAX_RANK 8

typedef enum riffle_type {
  RIFFLE_BYTES, /* Any element of `element_bytes`. It can be moved, but not added. */
  RIFFLE_BOOL,  /* With `element_bytes`, a wider one, such as Fortran's. */
  RIFFLE_INT8,
  RIFFLE_INT16,
  RIFFLE_INT32,
  RIFFLE_INT64,
  RIFFLE_UINT8,
  RIFFLE_UINT16,
  RIFFLE_UINT32,
  RIFFLE_UINT64,
  RIFFLE_FLOAT16,
  RIFFLE_BFLOAT16,
  RIFFLE_FLOAT32,
  RIFFLE_FLOAT64,
  RIFFLE_COMPLEX64,
  RIFFLE_COMPLEX128,
  RIFFLE_ARRAYS,  /* The elements are `riffle_array`s: a list, with one axis. */
  RIFFLE_FLOAT128 /* It can be added only in host memory. */
} riffle_type;

/* With `RIFFLE_ANY_MEMORY`, the GPU's runtime is asked where the data is. */
enum { RIFFLE_HOST, RIFFLE_DEVICE, RIFFLE_ANY_MEMORY };
enum { RIFFLE_ROW_MAJOR, RIFFLE_COLUMN_MAJOR, RIFFLE_STRIDED };
enum { RIFFLE_WHOLE, RIFFLE_PARTIAL, RIFFLE_BLOCKED_ROWS };

/* Memory that the caller keeps alive. A call reads the description before it returns. What is left
   at 0 has the usual value, as in {.data = x, .type = RIFFLE_FLOAT64, .rank = 2, .extents = {n,
   3}}. */
typedef struct riffle_array {
  const void* data; /* An output is written through it. */
  int type;
  int rank;
  int64_t extents[RIFFLE_MAX_RANK];
  int64_t strides[RIFFLE_MAX_RANK]; /* In bytes. Give all, or none if it has no gaps. */
  int64_t element_bytes;
  int memory;
  int layout;
  int part; /* `partial(array, first, count)` or `blocked_rows(array, count, first)`. */
  int64_t first;
  int64_t count;
} riffle_array;

/* Lists as arguments, which last as long as the enclosing block: RIFFLE_LIST(x, v, id) of arrays,
   RIFFLE_INTEGERS(64, 64), and RIFFLE_REALS(0, 0.5). */
#define RIFFLE_LIST(...) RIFFLE_DETAIL_LIST(RIFFLE_ARRAYS, riffle_array, __VA_ARGS__)
#define RIFFLE_INTEGERS(...) RIFFLE_DETAIL_LIST(RIFFLE_INT64, int64_t, __VA_ARGS__)
#define RIFFLE_REALS(...) RIFFLE_DETAIL_LIST(RIFFLE_FLOAT64, double, __VA_ARGS__)
#define RIFFLE_DETAIL_LIST(kind, T, ...)             \
  (&(const riffle_array){.data = (T[]){__VA_ARGS__}, \
                         .type = (kind),             \
                         .rank = 1,                  \
                         .extents = {sizeof((T[]){__VA_ARGS__}) / sizeof(T)}})

/* Sets `RIFFLE_HOST` or `RIFFLE_DEVICE`. */
riffle_status riffle_memory_of(const void* address, int* memory);

/* Handles

   A function that makes one takes its address last, and leaves it null if it fails. Freeing sets it
   to null, and does nothing to one that is. Any use of a copy of it is then an error. What is made
   from a handle does not need it to live on.

   A query for a list takes `values` and `count`. `*count` says how many there is room for, and gets
   how many there are. Pass null `values` to learn that, or a null `count` if you know it. */

typedef struct riffle_group riffle_group;
typedef struct riffle_task riffle_task;
typedef struct riffle_prepared riffle_prepared;
typedef struct riffle_sharding riffle_sharding;
typedef struct riffle_grid riffle_grid;
typedef struct riffle_domain riffle_domain;
typedef struct riffle_route riffle_route;
typedef struct riffle_box_route riffle_box_route;

riffle_status riffle_group_free(riffle_group** group);
riffle_status riffle_prepared_free(riffle_prepared** prepared);
riffle_status riffle_sharding_free(riffle_sharding** sharding);
riffle_status riffle_grid_free(riffle_grid** grid);
riffle_status riffle_domain_free(riffle_domain** domain);
riffle_status riffle_route_free(riffle_route** route);
riffle_status riffle_box_route_free(riffle_box_route** route);

/* Groups */

enum {
  RIFFLE_TRANSPORT_DEFAULT,
  RIFFLE_TRANSPORT_AUTOMATIC,
  RIFFLE_TRANSPORT_MESSAGES,
  RIFFLE_TRANSPORT_STAGED,
  RIFFLE_TRANSPORT_GPU_AWARE,
  RIFFLE_TRANSPORT_NCCL
};

/* What is 0 comes from the environment. So does everything, if the pointer to it is null. */
typedef struct riffle_options {
  int transport;
  int checked;
  int host_only;
  double timeout; /* In seconds. */
} riffle_options;

/* Sets `*code` to what `body` returns. The world is freed afterwards, and not by the body. */
riffle_status riffle_launch(int argc, char** argv, int (*body)(riffle_group* world, void* context),
                            void* context, const riffle_options* options, int* code);
riffle_status riffle_choose_device(MPI_Comm comm, int* device);
riffle_status riffle_group_create(MPI_Comm comm, const riffle_options* options,
                                  riffle_group** group);
/* The same two for Fortran's handle of a communicator. */
riffle_status riffle_choose_device_f(int comm, int* device);
riffle_status riffle_group_create_f(int comm, const riffle_options* options, riffle_group** group);
/* A negative color gives null. */
riffle_status riffle_group_split(const riffle_group* group, int color, int key,
                                 riffle_group** part);
/* `stream` is a `cudaStream_t` or a `hipStream_t`, here and below. */
riffle_status riffle_group_on(const riffle_group* group, void* stream, riffle_group** copy);
riffle_status riffle_group_with_timeout(const riffle_group* group, double seconds,
                                        riffle_group** copy);
riffle_status riffle_group_checked(const riffle_group* group, riffle_group** copy);

riffle_status riffle_group_rank(const riffle_group* group, int* rank);
riffle_status riffle_group_size(const riffle_group* group, int* size);
riffle_status riffle_group_local_rank(const riffle_group* group, int* rank);
riffle_status riffle_group_device(const riffle_group* group, int* device);
riffle_status riffle_group_comm(const riffle_group* group, MPI_Comm* comm);
riffle_status riffle_group_comm_f(const riffle_group* group, int* comm);
/* The text of these two lasts until either is called again on this handle. */
riffle_status riffle_group_backend(riffle_group* group, int memory, const char** name);
riffle_status riffle_group_recent_calls(riffle_group* group, const char** lines);
riffle_status riffle_group_buffer_bytes(const riffle_group* group, int64_t* bytes);
riffle_status riffle_group_release_buffers(const riffle_group* group);

/* Tasks and prepared calls

   Every operation takes `task` last. If that is null, the call blocks. Otherwise it gets a task,
   which is freed and set to null once it has ended, well or not. A null task is done. */

riffle_status riffle_task_test(riffle_task** task, int* is_done);
riffle_status riffle_task_wait(riffle_task** task);
riffle_status riffle_task_wait_on(riffle_task** task, void* stream);

/* Between these two, the group's operations are recorded. `riffle_prepare` reports their errors,
   and fails on all ranks if any call in between has failed. Freeing a group that is recording is an
   error too. */
riffle_status riffle_record(riffle_group* group);
riffle_status riffle_prepare(riffle_group* group, riffle_prepared** prepared);
/* For a binding: if this thread is recording, it fails as that call, for that reason. */
riffle_status riffle_require_no_recording(const char* call, const char* reason);
riffle_status riffle_prepared_run(const riffle_prepared* prepared);
riffle_status riffle_prepared_start(const riffle_prepared* prepared, riffle_task** task);
riffle_status riffle_prepared_can_enqueue(const riffle_prepared* prepared, int* can);
riffle_status riffle_prepared_enqueue(const riffle_prepared* prepared, void* stream);

/* Shardings */

enum { RIFFLE_SPREAD, RIFFLE_TAIL, RIFFLE_PAD, RIFFLE_ROTATE };

riffle_status riffle_sharding_blocks(int64_t length, int ranks, riffle_sharding** sharding);
riffle_status riffle_sharding_from_sizes(const riffle_array* sizes, riffle_sharding** sharding);
riffle_status riffle_sharding_striped(int64_t length, int ranks, int64_t block,
                                      riffle_sharding** sharding);
riffle_status riffle_sharding_zigzag(int64_t length, int ranks, int remainder,
                                     riffle_sharding** sharding);
riffle_status riffle_sharding_zigzag_documents(const riffle_array* cu_seqlens, int ranks,
                                               int remainder, riffle_sharding** sharding);
riffle_status riffle_sharding_at_markers(int64_t length, const riffle_array* markers, int ranks,
                                         riffle_sharding** sharding);
/* Segment i is on rank `owners[i]`. */
riffle_status riffle_sharding_from_segments(int64_t length, int ranks, const riffle_array* owners,
                                            const riffle_array* begins, const riffle_array* sizes,
                                            riffle_sharding** sharding);
riffle_status riffle_sharding_nested(const riffle_sharding* outer, int inner_ranks,
                                     riffle_sharding** sharding);

riffle_status riffle_sharding_length(const riffle_sharding* sharding, int64_t* length);
riffle_status riffle_sharding_ranks(const riffle_sharding* sharding, int* ranks);
riffle_status riffle_sharding_local_size(const riffle_sharding* sharding, int rank, int64_t* size);
riffle_status riffle_sharding_padding(const riffle_sharding* sharding, int rank, int64_t* slots);
riffle_status riffle_sharding_owner(const riffle_sharding* sharding, int64_t position, int* rank);
riffle_status riffle_sharding_local_index(const riffle_sharding* sharding, int64_t position,
                                          int64_t* slot);
/* The beginning and the size of each. */
riffle_status riffle_sharding_segments(const riffle_sharding* sharding, int rank, int64_t* values,
                                       int64_t* count);
riffle_status riffle_sharding_indices(const riffle_sharding* sharding, int rank, int64_t* values,
                                      int64_t* count);
riffle_status riffle_sharding_local_cu_seqlens(const riffle_sharding* sharding, int rank,
                                               int64_t* values, int64_t* count);

/* In the local calls, a null `stream` is the default one. */
riffle_status riffle_shard(void* stream, const riffle_sharding* sharding, int rank,
                           const riffle_array* full, const riffle_array* local, int dim);
riffle_status riffle_fill_indices(void* stream, const riffle_sharding* sharding, int rank,
                                  const riffle_array* out);

/* Grids. A list of boxes has, for each, its beginning on every axis and then its end. */

enum { RIFFLE_OWNED, RIFFLE_KEPT };
enum { RIFFLE_BOX, RIFFLE_STAR };

riffle_status riffle_grid_blocks(const riffle_array* extents, const riffle_array* ranks_per_axis,
                                 riffle_grid** grid);
riffle_status riffle_grid_compact(const riffle_array* extents, int ranks, riffle_grid** grid);
/* With null `owners`, there is one box for each rank. */
riffle_status riffle_grid_from_boxes(const riffle_array* extents, const riffle_array* boxes,
                                     const riffle_array* owners, riffle_grid** grid);
riffle_status riffle_grid_gathered(const riffle_group* group, const riffle_array* extents,
                                   const riffle_array* my_begin, const riffle_array* my_end,
                                   riffle_grid** grid);
riffle_status riffle_grid_periodic(const riffle_grid* grid, const riffle_array* flags,
                                   riffle_grid** copy);
riffle_status riffle_grid_with_halo(const riffle_grid* grid, const riffle_array* low,
                                    const riffle_array* high, riffle_grid** copy);
riffle_status riffle_grid_with_depth(const riffle_grid* grid, const riffle_array* depths,
                                     riffle_grid** copy);
riffle_status riffle_grid_with_depths(const riffle_grid* grid, const riffle_array* low,
                                      const riffle_array* high, riffle_grid** copy);
riffle_status riffle_grid_staggered(const riffle_grid* grid, const riffle_array* flags, int shared,
                                    riffle_grid** copy);
riffle_status riffle_grid_with_leading_axes(const riffle_grid* grid, int count, riffle_grid** copy);
riffle_status riffle_grid_along(const riffle_grid* grid, int axis, riffle_grid** copy);
riffle_status riffle_grid_along_after(const riffle_grid* grid, int axis, const riffle_array* after,
                                      riffle_grid** copy);

riffle_status riffle_grid_axes(const riffle_grid* grid, int* axes);
riffle_status riffle_grid_ranks(const riffle_grid* grid, int* ranks);
riffle_status riffle_grid_is_periodic(const riffle_grid* grid, int axis, int* is_periodic);
riffle_status riffle_grid_owner(const riffle_grid* grid, const riffle_array* cell, int* rank);
riffle_status riffle_grid_extents(const riffle_grid* grid, int64_t* values, int64_t* count);
riffle_status riffle_grid_whole_extents(const riffle_grid* grid, int64_t* values, int64_t* count);
riffle_status riffle_grid_halo(const riffle_grid* grid, int64_t* values, int64_t* count);
riffle_status riffle_grid_local_extents(const riffle_grid* grid, int rank, int64_t* values,
                                        int64_t* count);
riffle_status riffle_grid_neighbours(const riffle_grid* grid, int rank, int64_t* values,
                                     int64_t* count);
riffle_status riffle_grid_box(const riffle_grid* grid, int rank, int64_t* values, int64_t* count);
riffle_status riffle_grid_boxes(const riffle_grid* grid, int rank, int64_t* values, int64_t* count);
riffle_status riffle_grid_interior(const riffle_grid* grid, int rank, int64_t* values,
                                   int64_t* count);
/* The same for each of a rank's boxes. */
riffle_status riffle_grid_interiors(const riffle_grid* grid, int rank, int64_t* values,
                                    int64_t* count);

/* Domains */

riffle_status riffle_domain_create(const riffle_grid* grid, const riffle_array* low,
                                   const riffle_array* high, riffle_domain** domain);
/* `edges` is a list, with an array for each axis. */
riffle_status riffle_domain_from_edges(const riffle_grid* grid, const riffle_array* edges,
                                       riffle_domain** domain);
riffle_status riffle_domain_blocks(const riffle_array* low, const riffle_array* high,
                                   const riffle_array* ranks_per_axis, riffle_domain** domain);
riffle_status riffle_domain_gathered(const riffle_group* group, const riffle_array* my_low,
                                     const riffle_array* my_high, riffle_domain** domain);
riffle_status riffle_domain_periodic(const riffle_domain* domain, const riffle_array* flags,
                                     riffle_domain** copy);
riffle_status riffle_domain_tilted(const riffle_domain* domain, const riffle_array* tilt,
                                   riffle_domain** copy);
riffle_status riffle_domain_stretched(const riffle_domain* domain, const riffle_array* low,
                                      const riffle_array* high, riffle_domain** copy);
riffle_status riffle_domain_tilt(const riffle_domain* domain, double* values, int64_t* count);
riffle_status riffle_domain_grid(const riffle_domain* domain, riffle_grid** grid);
/* For these two, `rank` points to a rank, or is null for the whole domain. */
riffle_status riffle_domain_low(const riffle_domain* domain, const int* rank, double* values,
                                int64_t* count);
riffle_status riffle_domain_high(const riffle_domain* domain, const int* rank, double* values,
                                 int64_t* count);
riffle_status riffle_domain_wrap(void* stream, const riffle_domain* domain,
                                 const riffle_array* positions);
riffle_status riffle_domain_wrap_with_images(void* stream, const riffle_domain* domain,
                                             const riffle_array* positions,
                                             const riffle_array* images);
riffle_status riffle_any_outside(const riffle_group* group, const riffle_domain* domain,
                                 const riffle_array* positions, double margin, int* any);

/* Routes. `recv_counts` and `neighbours` may be null. */

riffle_status riffle_route_by_splits(const riffle_group* group, const riffle_array* send_counts,
                                     const riffle_array* recv_counts, riffle_route** route);
riffle_status riffle_route_by_destination(const riffle_group* group, const riffle_array* ranks,
                                          const riffle_array* neighbours, riffle_route** route);
riffle_status riffle_route_by_pairs(const riffle_group* group, int64_t rows_in,
                                    const riffle_array* rows, const riffle_array* ranks,
                                    const riffle_array* neighbours, riffle_route** route);
riffle_status riffle_route_by_request(const riffle_group* group, const riffle_sharding* sharding,
                                      const riffle_array* positions, riffle_route** route);
riffle_status riffle_route_by_ids(const riffle_group* group, const riffle_array* owned_ids,
                                  const riffle_array* needed_ids, riffle_route** route);
/* A `capacity` of -1 stands for none. */
riffle_status riffle_route_by_buckets(const riffle_group* group, const riffle_sharding* buckets,
                                      const riffle_array* ids, int64_t align, int64_t capacity,
                                      riffle_route** route);
riffle_status riffle_route_balanced(const riffle_group* group, const riffle_array* weights,
                                    riffle_route** route);
riffle_status riffle_route_to_owners(const riffle_group* group, const riffle_domain* domain,
                                     const riffle_array* positions, riffle_route** route);
riffle_status riffle_route_to_ghosts(const riffle_group* group, const riffle_domain* domain,
                                     const riffle_array* positions, double cutoff,
                                     riffle_route** route);
riffle_status riffle_route_ragged(const riffle_group* group, const riffle_route* rows,
                                  const riffle_array* counts, riffle_route** route);
riffle_status riffle_route_in_place(const riffle_route* route, riffle_route** copy);
riffle_status riffle_route_in_domain(const riffle_route* route, const riffle_domain* domain,
                                     riffle_route** copy);

riffle_status riffle_route_rows_in(const riffle_route* route, int64_t* rows);
riffle_status riffle_route_rows_out(const riffle_route* route, int64_t* rows);
riffle_status riffle_route_send_counts(const riffle_route* route, int64_t* values, int64_t* count);
riffle_status riffle_route_recv_counts(const riffle_route* route, int64_t* values, int64_t* count);
riffle_status riffle_route_bucket_offsets(const riffle_route* route, int64_t* values,
                                          int64_t* count);
riffle_status riffle_route_bucket_counts(const riffle_route* route, int64_t* values,
                                         int64_t* count);
/* The route's own two lists, which are in the memory of its ids, and count from 0. */
riffle_status riffle_route_bucket_lists(const riffle_route* route, const int64_t** offsets,
                                        const int64_t** counts);
riffle_status riffle_add_images(void* stream, const riffle_route* route,
                                const riffle_array* ghost_positions);

/* Routes of boxes */

/* Of each list, the first `dimensions` entries count. */
typedef struct riffle_box_copy {
  int rank;
  int dimensions;
  int source_array;
  int64_t source_begin[RIFFLE_MAX_RANK];
  int64_t source_end[RIFFLE_MAX_RANK];
  int target_array;
  int64_t target_begin[RIFFLE_MAX_RANK];
  int64_t target_end[RIFFLE_MAX_RANK];
  int axes[RIFFLE_MAX_RANK]; /* If all are 0, the axes keep their order. */
  int reversed[RIFFLE_MAX_RANK];
  int negated;
} riffle_box_copy;

riffle_status riffle_box_route_by_request(const riffle_group* group, int64_t count,
                                          const riffle_box_copy* copies, riffle_box_route** route);

/* Operations. Each array may be a list, and one that this rank does not use may be null. */

enum { RIFFLE_SUM, RIFFLE_PROD, RIFFLE_MIN, RIFFLE_MAX, RIFFLE_AVG };
/* A `combine` is one of these two, `RIFFLE_MIN` or `RIFFLE_MAX`. */
enum { RIFFLE_ADD = RIFFLE_SUM, RIFFLE_REPLACE = RIFFLE_AVG + 1 };

riffle_status riffle_barrier(const riffle_group* group, riffle_task** task);
riffle_status riffle_broadcast(const riffle_group* group, const riffle_array* arrays, int root,
                               riffle_task** task);
riffle_status riffle_all_gather(const riffle_group* group, const riffle_array* in,
                                const riffle_array* out, int dim, riffle_task** task);
riffle_status riffle_gather(const riffle_group* group, const riffle_array* in,
                            const riffle_array* out, int root, int dim, riffle_task** task);
riffle_status riffle_scatter(const riffle_group* group, const riffle_array* in,
                             const riffle_array* out, int root, int dim, riffle_task** task);
riffle_status riffle_all_to_all(const riffle_group* group, const riffle_array* in,
                                const riffle_array* out, int split_dim, int concat_dim,
                                riffle_task** task);
/* Both results have an entry for each rank. */
riffle_status riffle_all_gather_int32(const riffle_group* group, int64_t value, int32_t* results);
riffle_status riffle_all_to_all_int32(const riffle_group* group, const riffle_array* values,
                                      int32_t* results);

riffle_status riffle_unshard(const riffle_group* group, const riffle_sharding* sharding,
                             const riffle_array* in, const riffle_array* out, int dim,
                             riffle_task** task);
riffle_status riffle_reshard(const riffle_group* group, const riffle_sharding* from,
                             const riffle_sharding* to, const riffle_array* in,
                             const riffle_array* out, int dim, riffle_task** task);
riffle_status riffle_gather_sharded(const riffle_group* group, const riffle_sharding* sharding,
                                    const riffle_array* in, const riffle_array* out, int root,
                                    int dim, riffle_task** task);
riffle_status riffle_scatter_sharded(const riffle_group* group, const riffle_sharding* sharding,
                                     const riffle_array* in, const riffle_array* out, int root,
                                     int dim, riffle_task** task);
riffle_status riffle_all_to_all_sharded(const riffle_group* group, const riffle_sharding* split,
                                        const riffle_sharding* concat, const riffle_array* in,
                                        const riffle_array* out, int split_dim, int concat_dim,
                                        riffle_task** task);

riffle_status riffle_all_reduce(const riffle_group* group, const riffle_array* in,
                                const riffle_array* out, int op, riffle_task** task);
riffle_status riffle_reduce(const riffle_group* group, const riffle_array* in,
                            const riffle_array* out, int root, int op, riffle_task** task);
riffle_status riffle_reduce_scatter(const riffle_group* group, const riffle_array* in,
                                    const riffle_array* out, int dim, int op, riffle_task** task);
riffle_status riffle_reduce_scatter_sharded(const riffle_group* group,
                                            const riffle_sharding* sharding, const riffle_array* in,
                                            const riffle_array* out, int dim, int op,
                                            riffle_task** task);
riffle_status riffle_inclusive_scan(const riffle_group* group, const riffle_array* in,
                                    const riffle_array* out, int op, riffle_task** task);
riffle_status riffle_exclusive_scan(const riffle_group* group, const riffle_array* in,
                                    const riffle_array* out, int op, riffle_task** task);
/* `sums` has an entry for each array. */
riffle_status riffle_exact_sum(const riffle_group* group, const riffle_array* arrays, double* sums);

/* A peer may be `MPI_PROC_NULL`. */
riffle_status riffle_send(const riffle_group* group, const riffle_array* in, int to,
                          riffle_task** task);
riffle_status riffle_recv(const riffle_group* group, const riffle_array* out, int from,
                          riffle_task** task);
riffle_status riffle_send_recv(const riffle_group* group, const riffle_array* in, int to,
                               const riffle_array* out, int from, riffle_task** task);
riffle_status riffle_shift(const riffle_group* group, const riffle_array* in,
                           const riffle_array* out, int by, riffle_task** task);

riffle_status riffle_exchange(const riffle_group* group, const riffle_route* route,
                              const riffle_array* in, const riffle_array* out, int dim,
                              riffle_task** task);
riffle_status riffle_exchange_back(const riffle_group* group, const riffle_route* route,
                                   const riffle_array* in, const riffle_array* out, int combine,
                                   int dim, riffle_task** task);
riffle_status riffle_exchange_back_weighted(const riffle_group* group, const riffle_route* route,
                                            const riffle_array* in, const riffle_array* out,
                                            const riffle_array* weights, int dim,
                                            riffle_task** task);
riffle_status riffle_migrate(const riffle_group* group, const riffle_route* route,
                             const riffle_array* fields, int dim, riffle_task** task);
riffle_status riffle_fill_ghosts(const riffle_group* group, const riffle_route* route,
                                 const riffle_array* positions, const riffle_array* fields, int dim,
                                 riffle_task** task);
riffle_status riffle_fold_ghosts(const riffle_group* group, const riffle_route* route,
                                 const riffle_array* fields, int combine, int dim,
                                 riffle_task** task);

riffle_status riffle_copy_boxes(const riffle_group* group, const riffle_box_route* route,
                                const riffle_array* in, const riffle_array* out, int combine,
                                riffle_task** task);
riffle_status riffle_copy_boxes_back(const riffle_group* group, const riffle_box_route* route,
                                     const riffle_array* in, const riffle_array* out, int combine,
                                     riffle_task** task);

/* These take `count` grids: one for all the fields, or one for each. */
riffle_status riffle_fill_halo(const riffle_group* group, int count, riffle_grid* const* grids,
                               const riffle_array* fields, int stencil, riffle_task** task);
riffle_status riffle_fold_halo(const riffle_group* group, int count, riffle_grid* const* grids,
                               const riffle_array* fields, int combine, int stencil,
                               riffle_task** task);
riffle_status riffle_reshard_grid(const riffle_group* group, int from_count,
                                  riffle_grid* const* from, int to_count, riffle_grid* const* to,
                                  const riffle_array* in, const riffle_array* out,
                                  riffle_task** task);
riffle_status riffle_gather_grid(const riffle_group* group, int count, riffle_grid* const* grids,
                                 const riffle_array* local, const riffle_array* whole, int root,
                                 riffle_task** task);
riffle_status riffle_scatter_grid(const riffle_group* group, int count, riffle_grid* const* grids,
                                  const riffle_array* whole, const riffle_array* local, int root,
                                  riffle_task** task);

/* NOLINTEND(modernize-use-using,modernize-redundant-void-arg,performance-enum-size,readability-identifier-naming)
 */
#ifdef __cplusplus
}
#endif

#endif
