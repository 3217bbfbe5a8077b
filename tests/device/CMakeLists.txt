if(weft_cuda_includes)
  add_executable(compile_cuda compile_cuda.c)
  target_link_libraries(compile_cuda PRIVATE weft_internal)
endif()
