weft_declare_backend(cpu RANK 3 HELP "Build the back end for the host's processors")

macro(weft_find_cpu)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|aarch64|arm64)$")
    set(weft_cpu_found ON)
  endif()
endmacro()
