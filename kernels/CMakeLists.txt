riffle_add_layer(kernels
  src/exact_sum.cpp
  src/gpu/buckets.cpp
  src/gpu/device_engine.cpp
  src/gpu/job_builder.cpp
  src/gpu/local_resources.cpp
  src/gpu/simple_job_builder.cpp
  src/gpu/words.cpp
  src/host/block.cpp
  src/host/box_list.cpp
  src/host/buckets.cpp
  src/host/host_engine.cpp
  src/host/lines.cpp
  src/host/merge.cpp
  src/host/particles.cpp
  src/host/patch.cpp
  src/host/reduce.cpp
  src/host/row_sums.cpp
  src/host/stepped_copies.cpp
  src/host/transposition.cpp
  src/lists/batch.cpp
  src/lists/list_engine.cpp
  src/lists/particles.cpp
  src/lists/sifting.cpp
  src/lists/windows.cpp
  src/markers.cpp
  src/shard.cpp)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(riffle_kernels PRIVATE src/host/lines_avx2.cpp)
  set_source_files_properties(src/host/lines_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  target_compile_definitions(riffle_kernels PRIVATE RIFFLE_HAS_AVX2)
endif()
