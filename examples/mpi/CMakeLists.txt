if(TARGET weft_mpi)
  weft_add_programs(. mpi_ weft_mpi)
endif()
