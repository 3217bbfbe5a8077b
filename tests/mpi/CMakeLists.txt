if(NOT TARGET weft_mpi)
  return()
endif()

# Open MPI would refuse to run as root, or with more ranks than cores.
list(APPEND weft_test_environment
  OMPI_ALLOW_RUN_AS_ROOT=set:1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=set:1
  OMPI_MCA_rmaps_base_oversubscribe=set:1 PRTE_MCA_rmaps_default_mapping_policy=set::oversubscribe
  OMPI_MCA_mpi_yield_when_idle=set:1 OMPI_MCA_pml=set:ob1 OMPI_MCA_btl=set:^tcp,ofi,uct,openib)

add_executable(mpi_collectives collectives.c)
target_link_libraries(mpi_collectives PRIVATE weft_mpi m)

foreach(ranks RANGE 1 4)
  if(WEFT_SANITIZE AND NOT ranks EQUAL 3)
    continue()
  endif()
  set(launch "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks})
  weft_add_test(mpi_collectives_${ranks} ${launch} $<TARGET_FILE:mpi_collectives>)
  if(WEFT_PROGRAMS AND ranks GREATER 1)
    weft_add_test(mpi_examples_${ranks} sh "${CMAKE_CURRENT_SOURCE_DIR}/examples.sh" ${launch})
  endif()
endforeach()
