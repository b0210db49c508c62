# Debian's Kokkos, which comes from Trilinos, names an include folder that does not exist.
function(riffle_repair_kokkos)
  if(NOT Kokkos_INCLUDE_DIRS)
    return()
  endif()
  get_target_property(folders Kokkos::kokkos INTERFACE_INCLUDE_DIRECTORIES)
  foreach(folder IN LISTS folders)
    if(IS_ABSOLUTE "${folder}" AND NOT EXISTS "${folder}")
      set_target_properties(Kokkos::kokkos PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}")
    endif()
  endforeach()
endfunction()
riffle_repair_kokkos()
