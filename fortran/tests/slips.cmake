# Each slip must not compile, and its correct twin must, so that it cannot pass for another reason.
function(riffle_add_slip name wrong right)
  foreach(form wrong right)
    set(statement ${${form}})
    configure_file(tests/slip.f90.in slips/${name}_${form}.f90 @ONLY)
  endforeach()
  add_test(NAME fortran.slip.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/slips
    COMMAND sh -c "\"$@\" ${name}_right.f90 && ! \"$@\" ${name}_wrong.f90" compile
      ${CMAKE_Fortran_COMPILER} -I${modules} -c)
  set_tests_properties(fortran.slip.${name} PROPERTIES TIMEOUT 60)
endfunction()

riffle_add_slip(constructor_as_output "riffle_all_reduce(w, [a, b], [a, b])"
  "riffle_all_reduce(w, [riffle_array(a), riffle_array(b)], [riffle_array(a), riffle_array(b)])")
riffle_add_slip(vector_subscript "riffle_all_reduce(w, u, v(order))" "riffle_all_reduce(w, u(order), v)")
riffle_add_slip(order_of_mpi "riffle_reduce(w, u, v, riffle_max, 0)" "riffle_reduce(w, u, v, 0, riffle_max)")
riffle_add_slip(stencil_as_op "riffle_all_reduce(w, u, v, op=riffle_stencil_star)" "riffle_all_reduce(w, u, v, op=riffle_max)")
riffle_add_slip(unlike_types "riffle_all_reduce(w, order, v)" "riffle_all_reduce(w, real(order), v)")
# Flang takes this one, and passes the component itself.
if(NOT CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang")
  riffle_add_slip(described_component "riffle_broadcast(w, riffle_array(p%x), 0)" "riffle_broadcast(w, p%x, 0)")
endif()
riffle_add_slip(described_expression "riffle_send(w, riffle_array(2 * u), 0)" "riffle_send(w, riffle_array(u), 0)")
riffle_add_slip(section_of_no_pointer "riffle_send(w, riffle_section(p%x), 0)" "riffle_send(w, riffle_section(q), 0)")
riffle_add_slip(no_target "riffle_send(w, riffle_array(order), 0)" "riffle_send(w, order, 0)")
riffle_add_slip(bare_task "riffle_send(w, 2 * u, 0, task=t)" "riffle_send(w, riffle_array(u), 0, task=t)")
