# The host's suites again, in device memory, over each device path.
riffle_add_test_objects(riffle_test_graphs gpu/graph_test.cpp)
riffle_use_gpu_runtime(riffle_test_graphs)
target_link_libraries(riffle-tests PRIVATE riffle_test_graphs)

if(RIFFLE_EMULATE_GPU)
  set(label emulated)
  set(paths auto gpu-aware staged)
  riffle_add_test_objects(riffle_stand_in
    stand_in/devices.cpp stand_in/graphs.cpp stand_in/kernels.cpp stand_in/memory.cpp stand_in/mpi.cpp
    stand_in/nccl.cpp stand_in/nccl_group.cpp stand_in/streams.cpp)
  target_compile_options(riffle_stand_in PRIVATE -O2)
  target_sources(riffle_test_cases PRIVATE
    stand_in/contracts_test.cpp stand_in/devices_test.cpp stand_in/graphs_test.cpp stand_in/stream_test.cpp)
  foreach(target riffle_stand_in riffle_test_cases)
    target_include_directories(${target} BEFORE PRIVATE stand_in/include)
  endforeach()
  set_target_properties(riffle_stand_in PROPERTIES POSITION_INDEPENDENT_CODE ON)
  foreach(library IN LISTS riffle_libraries)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:riffle_stand_in>)
  endforeach()

  set(fails WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure)
  set(stuck ${fails} "handed over to a stream has not finished on rank 0 of 2")
  riffle_add_suite(stand_in.host_faults 1 "Trap.HostTouches*" DEVICE ${fails} "Segmentation fault")
  riffle_add_suite(stand_in.out_of_range 1 "Trap.KernelRuns*" DEVICE ${fails} "access out of range")
  riffle_add_suite(device.watchdog 2 "Trap.AFenceWaitsForACall*" DEVICE TIMEOUT 60 ${stuck})
  riffle_add_suite(device.watchdog.enqueue 2 "Trap.AFenceWaitsForARun*" DEVICE TIMEOUT 60 ${stuck})
  riffle_add_suite(device.blocking_nccl 2 "${properties}:Graphs.*" DEVICE FEWER 6 ENVIRONMENT NCCL_COMM_BLOCKING=1)
  riffle_add_suite(device.shared_gpu 2 "SharedGpu.*" DEVICE ENVIRONMENT RIFFLE_STAND_IN=one-gpu)
  riffle_add_suite(device.second_gpu 1 "SecondGpu.*" DEVICE)
  riffle_add_suite(device.first_use 2 "FirstUse.*" DEVICE)
  riffle_add_suite(device.sockets_in_turn 4 "SocketsInTurn.*" DEVICE TIMEOUT 60 ENVIRONMENT
    RIFFLE_STAND_IN=four-gpus,sockets-in-turn RIFFLE_STAND_IN_EXCLUSIVE=${CMAKE_CURRENT_BINARY_DIR}/gpu-lock-
    HWLOC_XMLFILE=${CMAKE_CURRENT_SOURCE_DIR}/topologies/two_small_sockets.xml HWLOC_THISSYSTEM=1)
  # On the stand-in, Views are in host memory.
  if(RIFFLE_WITH_KOKKOS)
    riffle_add_suite(device.tools 1 "Tools.SeeBuffersIn*" DEVICE)
  endif()
else()
  # "messages" takes GPU-aware MPI where there is one.
  set(label gpu)
  set(paths auto messages staged)
endif()

foreach(path IN LISTS paths)
  set(setting DEVICE LABELS ${label} ENVIRONMENT RIFFLE_TRANSPORT=${path} RIFFLE_STAND_IN=${path})
  foreach(ranks 1 2 3 4)
    riffle_add_suite(device.${path}.properties ${ranks} ${properties} ${setting})
    riffle_add_suite(device.${path}.behaviour ${ranks} ${behaviour} ${setting})
    if(NOT RIFFLE_EMULATE_GPU AND RIFFLE_WITH_KOKKOS)
      riffle_add_suite(device.${path}.views ${ranks} ${views} ${setting})
    endif()
  endforeach()
  riffle_add_suite(device.${path}.faults 2 ${faults} ${setting})
  riffle_add_suite(device.${path}.fault_soak 3 "FaultSoak.*" ${setting})
  riffle_add_suite(device.${path}.soak 4 "Soak.*" CASES 4 ${setting})
endforeach()
