# Loaded by bench/run.py, so that Weft and its peers share inputs and one reference.
add_library(weft_workloads MODULE programs.c applications.c harness.c)
target_link_libraries(weft_workloads PRIVATE weft m)
set_target_properties(weft_workloads PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
