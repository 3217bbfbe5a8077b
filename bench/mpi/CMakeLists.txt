if(TARGET weft_mpi)
  weft_add_programs(. bench_mpi_ weft_mpi)
endif()
