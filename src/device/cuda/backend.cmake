weft_declare_backend(cuda RANK 1 HELP "Build the CUDA back end where its headers are found")

macro(weft_find_cuda)
  find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
            PATH_SUFFIXES include)
  if(CUDA_INCLUDE_DIR AND EXISTS "${CUDA_INCLUDE_DIR}/cuda.h")
    set(weft_cuda_found ON)
    set(weft_cuda_includes "${CUDA_INCLUDE_DIR}")
  endif()
endmacro()
