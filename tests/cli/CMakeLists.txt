add_library(wrong_reads MODULE wrong_reads.c)
target_link_libraries(wrong_reads PRIVATE weft ${CMAKE_DL_LIBS})
set_target_properties(wrong_reads PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
