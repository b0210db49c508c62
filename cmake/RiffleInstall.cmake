include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/riffle)

# An installed program finds the library beside it, wherever the prefix has been moved.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(programs riffle-info)
if(TARGET riffle-bench)
  list(APPEND programs riffle-bench)
endif()
set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set(example_folder ${CMAKE_INSTALL_FULL_LIBEXECDIR}/riffle)
file(RELATIVE_PATH examples_to_lib ${example_folder} ${CMAKE_INSTALL_FULL_LIBDIR})
foreach(example tutorial ring_attention particles mesh waves heat poisson splat sort_by_key shallow_water)
  if(RIFFLE_BUILD_EXAMPLES AND TARGET ${example})
    set_property(TARGET ${example} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${examples_to_lib}")
    set_property(TARGET ${example} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${example} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/riffle)
  endif()
endforeach()
set_property(TARGET riffle ${programs} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS riffle EXPORT riffle-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${programs})
set(left_out "job|for_bindings")
if(NOT RIFFLE_WITH_KOKKOS)
  string(APPEND left_out "|allocate|execution_space|extract_local|one_call|view")
endif()
install(DIRECTORY core/include/ kernels/include/ comm/include/ c/include/ TYPE INCLUDE
  REGEX "/(${left_out})\\.hpp$" EXCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT riffle-targets NAMESPACE riffle:: DESTINATION ${package_folder})

include(RiffleBindings)

get_target_property(RIFFLE_LIBRARY_TYPE riffle TYPE)
configure_package_config_file(cmake/riffle-config.cmake.in riffle-config.cmake
  INSTALL_DESTINATION ${package_folder})
# Every release keeps the programs of earlier ones working.
write_basic_package_version_file(riffle-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/riffle-config.cmake ${PROJECT_BINARY_DIR}/riffle-config-version.cmake
  cmake/FindHwloc.cmake cmake/FindRiffleNccl.cmake cmake/RiffleRepairKokkos.cmake
  cmake/RiffleMpiTest.cmake
  DESTINATION ${package_folder})
