# The kernels written by hand need nvcc, so this is built only on request: --target bench_kernels.
find_program(WEFT_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
if(NOT WEFT_NVCC)
  return()
endif()
set(program "${PROJECT_BINARY_DIR}/bench_checked_kernels")
add_custom_command(
  OUTPUT "${program}"
  COMMAND "${WEFT_NVCC}" -O2 -arch=all-major "-I${PROJECT_SOURCE_DIR}/include" -o "${program}"
          "${CMAKE_CURRENT_SOURCE_DIR}/by_hand.cu" "-L$<TARGET_FILE_DIR:weft>" -lweft
          "-Xlinker=-rpath,$<TARGET_FILE_DIR:weft>"
  DEPENDS by_hand.cu weft)
add_custom_target(bench_kernels DEPENDS "${program}")
